#include "frameworks/inductor.h"

#include <ctype.h>

#include "base/text.h"

#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"

/* A buffer is allocated just before the kernel that fills it, with only that kernel's other buffers in between. */
enum { HASH_CHARACTERS = 51, MOST_LINES_TO_KERNEL = 2000 };

bool inductor_wrote(const char *file) {
    const char *name = text_base_name(file);
    return name[0] == 'c' && strspn(name + 1, "abcdefghijklmnopqrstuvwxyz234567") == HASH_CHARACTERS &&
           text_is(name + 1 + HASH_CHARACTERS, ".py");
}

bool inductor_runs_backward(const char *function, const char *file) {
    return strstr(file, "_aot_autograd") && (text_ends(function, "backward") || text_ends(function, "_backward_impl"));
}

static bool is_name_character(char character) {
    return isalnum((unsigned char)character) || character == '_';
}

/* Whether `buffer` is a whole word in the arguments of the call on this line. */
static bool is_argument(const char *line, const char *buffer) {
    const char *arguments = strchr(line, '(');
    for (const char *at = arguments ? strstr(arguments, buffer) : NULL; at; at = strstr(at + 1, buffer))
        if (!is_name_character(at[-1]) && !is_name_character(at[strlen(buffer)]))
            return true;
    return false;
}

static const char *name_at(const char *text, struct arena *arena) {
    return arena_copy(arena, text, strspn(text, NAME_CHARACTERS));
}

/* NULL for a line that calls no kernel. */
static const char *kernel_called(const char *line, struct arena *arena) {
    static const char *const operators[] = {"extern_kernels.", "torch.ops.aten.", "aten.", NULL};
    static const char *const generated[] = {"cpp_", "triton_", NULL};
    for (const char *const *prefix = operators; *prefix; prefix++)
        if (text_starts(line, *prefix))
            return arena_format(arena, "aten::%s", name_at(line + strlen(*prefix), arena));
    const char *name = name_at(line, arena);
    if (text_starts_any(line, generated) || text_starts(line + strlen(name), ".run("))
        return arena_format(arena, "inductor::%s", name);
    return NULL;
}

/* An allocation reads "buf0 = empty_strided_cuda(...)". A part of it may get another name before it is filled, as in
 * "buf1 = reinterpret_tensor(buf0, ...)". */
const char *inductor_kernel_of_buffer(const char *const *lines, size_t count, struct arena *arena) {
    const char *buffer = name_at(lines[0], arena);
    if (!buffer[0] || !text_starts(lines[0] + strlen(buffer), " = empty_strided"))
        return NULL;
    for (size_t i = 1; i < count && i <= MOST_LINES_TO_KERNEL && !text_starts(lines[i], "return "); i++) {
        const char *equals = lines[i] + strspn(lines[i], NAME_CHARACTERS);
        bool is_renamed = text_starts(equals, " = ") && text_starts(equals + strlen(" = "), buffer) &&
                          !is_name_character(equals[strlen(" = ") + strlen(buffer)]);
        bool is_used = is_argument(lines[i], buffer);
        if (is_renamed || (is_used && text_starts(equals, " = reinterpret_tensor("))) {
            buffer = name_at(lines[i], arena);
            continue;
        }
        const char *kernel = is_used ? kernel_called(lines[i], arena) : NULL;
        if (kernel)
            return kernel;
    }
    return NULL;
}
