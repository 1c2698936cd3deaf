/* The parts of names and addresses under which a trace is handed on. Each result lives as long as `arena`. */
#pragma once

#include "base/arena.h"

#define PERFETTO_ORIGIN "https://ui.perfetto.dev"

const char *link_uuid(struct arena *arena);
/* Needs neither a terminal nor an entry in passwd. */
const char *link_user(struct arena *arena);
/* With `-` for all but letters, digits, dots and underscores, so that it needs no quoting anywhere. */
const char *link_safe_name(const char *name, struct arena *arena);
/* Replaces each `key` in `text`. */
const char *link_fill(const char *text, const char *key, const char *value, struct arena *arena);
/* The address at which Perfetto opens the trace at `url`. */
const char *link_to_perfetto(const char *url, struct arena *arena);
