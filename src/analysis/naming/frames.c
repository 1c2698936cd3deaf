#include "analysis/naming/frames.h"

#include <fnmatch.h>
#include <string.h>

#include "analysis/naming/places.h"

static bool matches_any(const char *const *patterns, const struct profile *profile, const struct frame *frame) {
    const text_id texts[] = {frame->name, frame->file, frame->module};
    bool matches = false;
    for (; patterns && *patterns && !matches; patterns++) {
        char *anywhere = xformat("*%s*", *patterns);
        for (size_t i = 0; i < COUNT_OF(texts) && !matches; i++) {
            const char *text = profile_text(profile, texts[i]);
            matches = text[0] && (strstr(text, *patterns) || fnmatch(anywhere, text, 0) == 0);
        }
        free(anywhere);
    }
    return matches;
}

enum frame_role frame_role(const struct profile *profile, const struct frame *frame, const struct frame_rules *rules) {
    if (rules && !(frame->flags & FRAME_NOTE)) {
        if (matches_any(rules->skip, profile, frame))
            return ROLE_PLUMBING;
        if (matches_any(rules->own, profile, frame))
            return ROLE_OWN;
    }
    return frame->flags & FRAME_BLOCK_NAME ? ROLE_OWN : recognize_role(profile, frame);
}

const char *frame_label(const struct profile *profile, const struct frame *frame, struct arena *arena) {
    struct place place = place_of_frame(profile, frame, arena);
    return place_label(&place, (struct spelling){.with_files = true, .with_lines = true}, arena);
}
