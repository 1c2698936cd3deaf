/* A pprof file, decoded and checked, for a reader that knows what its samples mean. */
#pragma once

#include <pprof.pb-c.h>

#include "import/input.h"
#include "profile/profile.h"

struct pprof_file {
    const Pprof__Profile *message;
    struct profile *profile;
    text_id *texts;       /* for each of the message's */
    struct map locations; /* an id -> the stack of its lines, plus 1 */
    struct arena arena;
    size_t decoded_bytes;
};

/* Reads the rest of the input, and adds its texts and frames to `profile`. Afterwards every text index of a measure or
 * a label is valid, and each sample has one value for each measure. Close the file whatever the result. */
bool pprof_open(struct pprof_file *file, struct input *input, struct profile *profile, uint64_t frame_flags,
                struct error *error);
void pprof_close(struct pprof_file *file);

static inline const char *pprof_text(const struct pprof_file *file, int64_t index) {
    return profile_text(file->profile, file->texts[index]);
}

/* Empty if the sample has no such label. */
const char *pprof_label(const struct pprof_file *file, const Pprof__Sample *sample, const char *key);
stack_id pprof_stack(const struct pprof_file *file, const Pprof__Sample *sample);
