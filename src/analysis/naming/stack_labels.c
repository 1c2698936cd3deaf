#include "analysis/naming/stack_labels.h"

#include "base/buffer.h"

const char *stack_frames_label(const struct profile *profile, const struct sites *sites, struct id_list stack,
                               struct arena *arena) {
    struct buffer path = {0};
    for (size_t i = 0; i < stack.count; i++)
        if (sites_frame_is_shown(sites, profile, stack.ids[i], arena))
            buffer_format(&path, "%s%s", path.count ? " < " : "",
                          frame_label(profile, profile_frame(profile, stack.ids[i]), arena));
    const char *text = path.count ? arena_copy(arena, path.items, path.count) : NULL;
    vec_free(&path);
    return text;
}

const char *stack_file_label(const struct profile *profile, const struct sites *sites, struct id_list stack) {
    const char *file = NULL;
    enum frame_role best_role = ROLE_PLUMBING;
    for (size_t i = 0; i < stack.count; i++) {
        const struct frame *frame = profile_frame(profile, stack.ids[i]);
        enum frame_role role = sites->roles[stack.ids[i]];
        if (role > best_role && (frame->file || frame->module)) {
            best_role = role;
            file = profile_text(profile, frame->file ? frame->file : frame->module);
        }
    }
    return file;
}
