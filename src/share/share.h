/* Hands a profile's trace to the user's folder or upload command. */
#pragma once

#include "base/error.h"
#include "profile/profile.h"

/* Each is NULL if it is not set. */
struct destination {
    const char *to, *url;
};

/* From the environment. */
struct destination share_destination(void);
/* The shared file is named after `file`. `link` is set only if the upload worked and there is a URL, and lives as long
 * as `arena`. */
bool share_profile(const struct profile *profile, const char *file, struct destination destination, const char **link,
                   struct arena *arena, struct error *error);
