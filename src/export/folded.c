/* The stacks that were live at each device's peak, as flame graph tools read them: `device;outer;inner bytes`. */
#include "analysis/usage/peak.h"
#include "base/buffer.h"
#include "export/export.h"

/* A semicolon separates frames, so one inside a name becomes a comma. */
static void add_name(struct buffer *out, const char *name) {
    buffer_text(out, ";");
    for (; *name; name++)
        buffer_add(out, *name == ';' ? "," : name, 1);
}

bool folded_write(const struct profile *profile, const struct sites *sites, const char *path, struct error *error) {
    struct buffer out = {0};
    struct arena arena = {0};
    vec_each (device, &profile->devices) {
        struct shares shares = live_by_stack(profile, device, NO_MOMENT, &arena);
        vec_each (share, &shares) {
            struct id_list stack = profile_stack(profile, profile_stack_is_known(profile, share->id) ? share->id : 0);
            buffer_text(&out, device_label(device->kind, device->index).text);
            for (size_t i = stack.count; i > 0; i--)
                add_name(&out, frame_label(profile, profile_frame(profile, stack.ids[i - 1]), &arena));
            if (!stack.count)
                add_name(&out, sites_label(sites, sites->of_stack[share->id]));
            buffer_format(&out, " %llu\n", (unsigned long long)share->bytes);
        }
    }
    bool saved = file_save(path, buffer_string(&out), out.count, error);
    vec_free(&out);
    arena_free(&arena);
    return saved;
}
