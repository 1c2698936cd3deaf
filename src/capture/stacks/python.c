#include "capture/stacks/python.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "base/hash.h"
#include "base/memory.h"
#include "base/text.h"
#include "capture/hook.h"
#include "capture/stacks/cpython.h"
#include "capture/stacks/python_layouts.h"

/* What each event needs of `cpython` is copied here, so that it takes one line of the cache. */
static struct {
    const struct layout *layout;
    void *(*thread_state)(void);
    int (*is_finalizing)(void);
    const void *code_type;
} python;

#define FIELD(type, object, offset) (*(type const *)((const char *)(object) + (offset)))
#define POINTER(object, offset) FIELD(const char *, object, offset)

struct characters {
    const char *data;
    size_t count, width;
};

#define SPECIALIZED static inline __attribute__((always_inline))

SPECIALIZED struct characters characters_of(const struct layout *layout, const char *text) {
    uint32_t state = FIELD(uint32_t, text, TEXT_STATE);
    bool is_compact = state >> TEXT_COMPACT_BIT & 1;
    bool is_ascii = state >> TEXT_ASCII_BIT & 1;
    return (struct characters){.data = text + (is_ascii ? layout->ascii : layout->wide),
                               .count = is_compact ? FIELD(size_t, text, OBJECT_LENGTH) : 0,
                               .width = state >> TEXT_WIDTH_BIT & 7};
}

/* A code object can be freed and its address used again, as with a notebook's cells, so more than that goes in. */
SPECIALIZED uint64_t key_of(const struct layout *layout, const char *code, int offset) {
    const char *file = POINTER(code, layout->file);
    struct characters path = characters_of(layout, file);
    uint64_t tail;
    /* The path's last 8 bytes. Of a shorter path this reads the end of its object's header, which is safe. */
    memcpy(&tail, path.data + path.count * path.width - sizeof tail, sizeof tail);
    uint64_t place = (uint64_t)(uint32_t)offset << 32 | FIELD(uint32_t, code, layout->first_line);
    uint64_t parts = (uintptr_t)POINTER(code, layout->name) * 3 + (uintptr_t)POINTER(code, layout->line_table) * 5 +
                     (uintptr_t)file * 9;
    return hash_step((uintptr_t)code, place) ^ hash_step(parts, tail);
}

/* In bytes from the code's first instruction. */
SPECIALIZED int offset_in(const struct layout *layout, const char *frame, const char *code) {
    if (layout->instructions)
        return (int)(POINTER(frame, layout->instruction) - (code + layout->instructions));
    return INSTRUCTION_BYTES * FIELD(int, frame, layout->instruction);
}

/* The object, or NULL, that a frame holds at this offset. */
SPECIALIZED const char *object_in(const struct layout *layout, const char *frame, size_t offset) {
    return (const char *)(FIELD(uintptr_t, frame, offset) & ~(uintptr_t)layout->reference_tag);
}

/* As in Python's own tracebacks, a frame counts only from its first traceable instruction on. The frame that 3.13 and
 * later put under a class's __init__, to check what it returns, never gets there. */
SPECIALIZED bool has_started(const struct layout *layout, const char *frame, const char *code) {
    if (!layout->first_traceable)
        return true;
    return offset_in(layout, frame, code) >= INSTRUCTION_BYTES * FIELD(int, code, layout->first_traceable);
}

SPECIALIZED size_t read_in_layout(const struct layout *layout, const char *thread, struct script_frame *frames,
                                  size_t room) {
    const char *run = layout->run ? POINTER(thread, layout->run) : NULL;
    const char *holder = layout->frame_is_in_run ? run : thread;
    const void *code_type = python.code_type;
    size_t count = 0, placed = 0;
    for (const char *frame = holder ? POINTER(holder, layout->frame) : NULL; frame && count < room;
         frame = POINTER(frame, layout->previous)) {
        const char *code = object_in(layout, frame, layout->code);
        if (layout->owner && FIELD(char, frame, layout->owner) >= FIRST_OWNER_ON_C_STACK) {
            while (placed < count)
                frames[placed++].stack_address = (uintptr_t)frame;
        } else if (code && POINTER(code, OBJECT_TYPE) == code_type && has_started(layout, frame, code)) {
            int offset = offset_in(layout, frame, code);
            /* Where frames have owners, the address is set above, once the run's extra frame is reached. */
            uintptr_t stack_address = !layout->owner && run ? (uintptr_t)run : UINTPTR_MAX;
            frames[count++] = (struct script_frame){
                .key = key_of(layout, code, offset), .code = code, .offset = offset, .stack_address = stack_address};
        }
        if (!layout->owner && run && (!layout->is_entry || FIELD(bool, frame, layout->is_entry)))
            run = POINTER(run, layout->run_previous);
    }
    return count;
}

/* Reading frames is a third of the cost of recording a tensor. A copy for each common release, in which the offsets
 * are constants, halves that. */
static EVERY_EVENT size_t read_frames(struct script_frame *frames, size_t room) {
    /* While it finalizes, the interpreter frees other threads' states under them. */
    const char *thread = python.is_finalizing() ? NULL : python.thread_state();
    if (!thread)
        return 0;
    switch (python.layout - layouts) {
    case PYTHON_3_11:
        return read_in_layout(&layouts[PYTHON_3_11], thread, frames, room);
    case PYTHON_3_12:
        return read_in_layout(&layouts[PYTHON_3_12], thread, frames, room);
    case PYTHON_3_13:
        return read_in_layout(&layouts[PYTHON_3_13], thread, frames, room);
    default:
        return read_in_layout(python.layout, thread, frames, room);
    }
}

static const char *innermost_frame(void) {
    const struct layout *layout = python.layout;
    const char *thread = !layout || python.is_finalizing() ? NULL : python.thread_state();
    const char *holder = thread && layout->frame_is_in_run ? POINTER(thread, layout->run) : thread;
    return holder ? POINTER(holder, layout->frame) : NULL;
}

bool python_has_frames(void) {
    return innermost_frame() != NULL;
}

/* The frame's code if it is that of the function, or else NULL. */
static inline const char *code_if_of(const struct layout *layout, const char *frame, struct python_function function) {
    if (layout->owner && FIELD(char, frame, layout->owner) >= FIRST_OWNER_ON_C_STACK)
        return NULL;
    const char *code = object_in(layout, frame, layout->code);
    if (!code || POINTER(code, OBJECT_TYPE) != python.code_type)
        return NULL;
    const char *name = POINTER(code, layout->name);
    if (FIELD(size_t, name, OBJECT_LENGTH) != function.length)
        return NULL;
    struct characters characters = characters_of(layout, name);
    bool is_equal = characters.count && memcmp(characters.data, function.name, function.length) == 0;
    return is_equal && has_started(layout, frame, code) ? code : NULL;
}

/* Python 3.10 keeps only the last part of a function's name. */
static struct python_function as_kept(struct python_function function) {
    const char *dot = python.layout == &layouts[PYTHON_3_10] ? strrchr(function.name, '.') : NULL;
    return dot ? (struct python_function){dot + 1, strlen(dot + 1)} : function;
}

EVERY_EVENT size_t python_find_calls(struct python_function function, const void **frames, size_t room) {
    const struct layout *layout = python.layout;
    function = as_kept(function);
    size_t count = 0;
    for (const char *frame = innermost_frame(); frame && count < room; frame = POINTER(frame, layout->previous))
        if (code_if_of(layout, frame, function))
            frames[count++] = frame;
    return count;
}

const void *python_local(const void *frame, size_t index) {
    return object_in(python.layout, frame, python.layout->first_local + index * sizeof(void *));
}

int python_offset_in(struct python_function function) {
    const char *frame = innermost_frame();
    const char *code = frame ? code_if_of(python.layout, frame, as_kept(function)) : NULL;
    return code ? offset_in(python.layout, frame, code) : -1;
}

static uint32_t character_at(struct characters characters, size_t index) {
    size_t offset = index * characters.width;
    if (characters.width == 1)
        return FIELD(uint8_t, characters.data, offset);
    if (characters.width == 2)
        return FIELD(uint16_t, characters.data, offset);
    return FIELD(uint32_t, characters.data, offset);
}

static void copy_text(const char *text, char *out, size_t room) {
    struct characters characters = characters_of(python.layout, text);
    size_t used = 0;
    for (size_t i = 0; i < characters.count && used + 5 < room; i++)
        used += text_encode(character_at(characters, i), out + used);
    out[used] = '\0';
}

static void describe(const struct script_frame *frame, struct script_place *place) {
    copy_text(POINTER(frame->code, python.layout->name), place->name, sizeof place->name);
    copy_text(POINTER(frame->code, python.layout->file), place->file, sizeof place->file);
    int line = cpython.PyCode_Addr2Line(frame->code, frame->offset);
    place->line = line > 0 ? (uint32_t)line : 0;
}

const struct script_reader python_reader = {.read = read_frames, .describe = describe};

/* A prerelease, a fork or a build that traces references can have a known version and other offsets. The size of its
 * code objects usually gives that away. */
static const struct layout *find_layout(long minor) {
    size_t code_bytes = FIELD(size_t, python.code_type, TYPE_OBJECT_BYTES);
    for (size_t i = 0; i < COUNT_OF(layouts); i++)
        if (layouts[i].minor == minor && layouts[i].code_bytes == code_bytes)
            return &layouts[i];
    return NULL;
}

enum python_support python_find(void) {
    if (python.layout)
        return PYTHON_SUPPORTED;
    if (!cpython_find())
        return cpython.Py_GetVersion ? PYTHON_UNSUPPORTED : PYTHON_ABSENT;
    const char *version = cpython.Py_GetVersion();
    python.thread_state = cpython.PyGILState_GetThisThreadState;
    python.is_finalizing = cpython.is_finalizing;
    python.code_type = cpython.code_type;
    /* Free-threaded builds lay their objects out differently, and in some PyCode_Addr2Line takes a lock. */
    if (text_starts(version, "3.") && !strstr(version, "free-threading") && sizeof(void *) == 8)
        python.layout = find_layout(strtol(version + strlen("3."), NULL, 10));
    return python.layout ? PYTHON_SUPPORTED : PYTHON_UNSUPPORTED;
}
