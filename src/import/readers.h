/* One reader for each format. `matches` looks at the first bytes only. `read` fills a fresh profile; its error
 * continues a sentence that starts with the file's name. */
#pragma once

#include "import/input.h"
#include "profile/profile.h"

typedef bool format_reader(struct input *input, struct profile *profile, struct error *error);

bool snapshot_matches(const struct input *input);
bool snapshot_read(struct input *input, struct profile *profile, struct error *error);
bool snapshot_read_bytes(const char *bytes, size_t size, struct profile *profile, struct error *error);

bool spool_matches(const struct input *input);
bool spool_read(struct input *input, struct profile *profile, struct error *error);

bool pprof_matches(const struct input *input);
bool jax_profile_read(struct input *input, struct profile *profile, struct error *error);

bool pickle_matches(const struct input *input);
bool pickle_read(struct input *input, struct profile *profile, struct error *error);

bool json_snapshot_matches(const struct input *input);
bool json_snapshot_read(struct input *input, struct profile *profile, struct error *error);

/* Takes any JSON, so it comes last. */
bool trace_matches(const struct input *input);
bool trace_read(struct input *input, struct profile *profile, struct error *error);

/* An export of memprof's, in the format that `read` reads and `source` names. */
bool enclosure_matches(const struct input *input);
bool enclosure_read(struct input *input, format_reader *read, const char *source, struct profile *profile,
                    struct error *error);

/* What a file that no reader takes seems to be. */
void foreign_describe(const struct input *input, struct error *error);
