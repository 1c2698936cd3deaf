#include "report/stacks.h"

#include "report/fields.h"

static bool has_python_frames(const struct profile *profile, struct id_list stack) {
    for (size_t i = 0; i < stack.count; i++)
        if (profile_frame(profile, stack.ids[i])->flags & FRAME_PYTHON)
            return true;
    return false;
}

/* --own can bring a frame into view, but --skip takes none out of it: that only chooses which one names the site. */
static enum frame_role role_of(const struct profile *profile, const struct sites *sites, frame_id id) {
    return sites->roles[id] == ROLE_OWN ? ROLE_OWN : recognize_role(profile, profile_frame(profile, id));
}

static bool is_native(const struct frame *frame) {
    return !(frame->flags & (FRAME_PYTHON | FRAME_NOTE | FRAME_SPAN));
}

/* Among Python's frames only the user's own extension stays, since it names the site. A native program keeps the
 * libraries that it calls too. A stack that is all plumbing is shown whole. */
static enum frame_role least_native_role(const struct profile *profile, const struct sites *sites,
                                         struct id_list stack) {
    if (has_python_frames(profile, stack))
        return ROLE_OWN;
    for (size_t i = 0; i < stack.count; i++)
        if (is_native(profile_frame(profile, stack.ids[i])) && role_of(profile, sites, stack.ids[i]) >= ROLE_LIBRARY)
            return ROLE_LIBRARY;
    return ROLE_PLUMBING;
}

void stack_print(struct terminal *terminal, const struct profile *profile, const struct sites *sites, stack_id id,
                 enum stack_detail detail, int indent) {
    if (detail == STACK_HIDDEN)
        return;
    struct arena arena = {0};
    struct id_list stack = profile_stack(profile, id);
    enum frame_role least_role = detail == STACK_IN_FULL ? ROLE_PLUMBING : least_native_role(profile, sites, stack);
    for (size_t i = 0; i < stack.count; i++) {
        const struct frame *frame = profile_frame(profile, stack.ids[i]);
        if (is_native(frame) && role_of(profile, sites, stack.ids[i]) < least_role)
            continue;
        terminal_print(terminal, "%*s%s%s\n", indent, "", frame_label(profile, frame, &arena),
                       frame->flags & FRAME_INLINED ? " (inlined)" : "");
    }
    arena_free(&arena);
}

json_t *frame_json(const struct profile *profile, frame_id id) {
    const struct frame *frame = profile_frame(profile, id);
    json_t *object = json_object();
    field_text(object, "name", profile_text(profile, frame->name));
    field_text(object, "file", profile_text(profile, frame->file));
    field_number(object, "line", frame->line);
    if (frame->module)
        field_text(object, "module", profile_text(profile, frame->module));
    if (frame->module && !frame->line)
        field_signed(object, "offset", (int64_t)frame->offset);
    if (frame->flags & FRAME_INLINED)
        field_truth(object, "inlined", true);
    return object;
}
