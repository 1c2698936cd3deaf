/* How sites are written. */
#pragma once

#include "analysis/naming/sites.h"

const char *label_of_key(const struct site_key *key, struct spelling spelling, struct arena *arena);
/* One for each of the keys. Sites that would read alike get as many folders as tell them apart. */
const char **labels_of_keys(const struct intern_table *keys, struct arena *arena);
