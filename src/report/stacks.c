#include "report/stacks.h"

#include "report/fields.h"

static bool has_python_frames(const struct profile *profile, struct id_list stack) {
    for (size_t i = 0; i < stack.count; i++)
        if (profile_frame(profile, stack.ids[i])->flags & FRAME_PYTHON)
            return true;
    return false;
}

/* The user's own extension stays, since it names the site. */
static bool is_others_native_code(const struct profile *profile, const struct frame *frame) {
    return !(frame->flags & (FRAME_PYTHON | FRAME_NOTE | FRAME_SPAN)) && recognize_role(profile, frame) != ROLE_OWN;
}

void stack_print(struct terminal *terminal, const struct profile *profile, stack_id id, enum stack_detail detail,
                 int indent) {
    if (detail == STACK_HIDDEN)
        return;
    struct arena arena = {0};
    struct id_list stack = profile_stack(profile, id);
    bool hides_native = detail == STACK_IN_PYTHON && has_python_frames(profile, stack);
    for (size_t i = 0; i < stack.count; i++) {
        const struct frame *frame = profile_frame(profile, stack.ids[i]);
        if (hides_native && is_others_native_code(profile, frame))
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
