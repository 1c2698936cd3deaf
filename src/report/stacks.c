#include "report/stacks.h"

#include "report/fields.h"

void stack_print(FILE *stream, const struct profile *profile, stack_id id, int indent) {
    struct arena arena = {0};
    struct id_list stack = profile_stack(profile, id);
    for (size_t i = 0; i < stack.count; i++) {
        const struct frame *frame = profile_frame(profile, stack.ids[i]);
        fprintf(stream, "%*s%s%s\n", indent, "", frame_label(profile, frame, &arena),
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
