/* The calling thread's Python frames, read without the GIL: hooks run under allocators' locks, where taking it could
 * deadlock. A thread's own frames cannot change while it is in native code, and only memory is read.
 * The offsets are those of CPython's own headers on 64-bit systems; tests run every release listed. */
#include <stdlib.h>

#include "base/hash.h"
#include "base/text.h"
#include "capture/recorder/recorder.h"
#include "capture/stacks/loader.h"

struct layout {
    int minor;
    /* Of the thread's state. Up to 3.12 it points to a record on the C stack for each run of the interpreter. */
    uint8_t frame, run, run_previous;
    bool frame_is_in_run;
    /* Of a frame. Before 3.12 a flag marks the first of a run; since then an extra frame on the C stack does. */
    uint8_t previous, code, instruction, is_entry, owner;
    /* Of a code object. 3.10 has an instruction's index, and the others its address. */
    uint8_t file, name, first_line, line_table, instructions;
    /* Of a string: where its characters start. */
    uint8_t ascii, wide;
};

// clang-format off
static const struct layout layouts[] = {
    {10, 24, 48,  8, false, 24, 32, 96,  0,  0, 104, 112, 40, 120,   0, 48, 72},
    {11,  8, 56, 16, true,  48, 32, 56, 68,  0, 112, 128, 72, 136, 184, 48, 72},
    {12,  0, 56,  8, true,   8,  0, 56,  0, 70, 112, 128, 68, 136, 192, 40, 56},
    {13, 72,  0,  0, false,  8,  0, 56,  0, 70, 112, 128, 68, 136, 200, 40, 56},
    {14, 72,  0,  0, false,  8,  0, 56,  0, 74, 112, 128, 68, 136, 208, 40, 56},
};
// clang-format on

enum { OBJECT_TYPE = 8, OBJECT_LENGTH = 16, TEXT_STATE = 32, FIRST_OWNER_ON_C_STACK = 3 };

static struct {
    const struct layout *layout;
    const char *(*thread_state)(void);
    int (*is_finalizing)(void);
    int (*line_at)(const void *code, int offset);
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
    bool is_compact = state >> 5 & 1, is_ascii = state >> 6 & 1;
    return (struct characters){text + (is_ascii ? layout->ascii : layout->wide),
                               is_compact ? FIELD(size_t, text, OBJECT_LENGTH) : 0, state >> 2 & 7};
}

/* A code object can be freed and its address used again, as with a notebook's cells, so more than that goes in. */
SPECIALIZED uint64_t key_of(const struct layout *layout, const char *code, int offset) {
    const char *file = POINTER(code, layout->file);
    struct characters path = characters_of(layout, file);
    uint64_t tail;
    /* A name that is shorter has its object's header before it. */
    memcpy(&tail, path.data + path.count * path.width - sizeof tail, sizeof tail);
    uint64_t place = (uint64_t)(uint32_t)offset << 32 | FIELD(uint32_t, code, layout->first_line);
    uint64_t parts = (uintptr_t)POINTER(code, layout->name) * 3 + (uintptr_t)POINTER(code, layout->line_table) * 5 +
                     (uintptr_t)file * 9;
    return hash_step((uintptr_t)code, place) ^ hash_step(parts, tail);
}

SPECIALIZED size_t read_in_layout(const struct layout *layout, const char *thread, struct script_frame *frames,
                                  size_t room) {
    const char *run = layout->run ? POINTER(thread, layout->run) : NULL,
               *holder = layout->frame_is_in_run ? run : thread;
    const void *code_type = python.code_type;
    size_t count = 0, placed = 0;
    for (const char *frame = holder ? POINTER(holder, layout->frame) : NULL; frame && count < room;
         frame = POINTER(frame, layout->previous)) {
        const char *code = (const char *)(FIELD(uintptr_t, frame, layout->code) & ~(uintptr_t)1);
        if (layout->owner && FIELD(char, frame, layout->owner) >= FIRST_OWNER_ON_C_STACK) {
            while (placed < count)
                frames[placed++].stack_address = (uintptr_t)frame;
        } else if (code && POINTER(code, OBJECT_TYPE) == code_type) {
            int offset = layout->instructions
                             ? (int)(POINTER(frame, layout->instruction) - (code + layout->instructions))
                             : 2 * FIELD(int, frame, layout->instruction);
            frames[count++] = (struct script_frame){key_of(layout, code, offset), code, offset,
                                                    !layout->owner && run ? (uintptr_t)run : UINTPTR_MAX};
        }
        if (!layout->owner && run && (!layout->is_entry || FIELD(bool, frame, layout->is_entry)))
            run = POINTER(run, layout->run_previous);
    }
    return count;
}

/* This is a third of a tensor's cost, and half as much with the offsets as constants. */
static size_t read_frames(struct script_frame *frames, size_t room) {
    /* While it finalizes, the interpreter frees other threads' states under them. */
    const char *thread = python.is_finalizing() ? NULL : python.thread_state();
    switch (thread ? python.layout - layouts : -1) {
    case -1:
        return 0;
    case 1:
        return read_in_layout(&layouts[1], thread, frames, room);
    case 2:
        return read_in_layout(&layouts[2], thread, frames, room);
    case 3:
        return read_in_layout(&layouts[3], thread, frames, room);
    default:
        return read_in_layout(python.layout, thread, frames, room);
    }
}

static void copy_text(const char *text, char *out, size_t room) {
    struct characters characters = characters_of(python.layout, text);
    size_t used = 0;
    for (size_t i = 0; i < characters.count && used + 5 < room; i++) {
        const char *at = characters.data + i * characters.width;
        used += text_encode(characters.width == 1   ? FIELD(uint8_t, at, 0)
                            : characters.width == 2 ? FIELD(uint16_t, at, 0)
                                                    : FIELD(uint32_t, at, 0),
                            out + used);
    }
    out[used] = '\0';
}

static void describe(const struct script_frame *frame, struct script_place *place) {
    copy_text(POINTER(frame->code, python.layout->name), place->name, sizeof place->name);
    copy_text(POINTER(frame->code, python.layout->file), place->file, sizeof place->file);
    int line = python.line_at(frame->code, frame->offset);
    place->line = line > 0 ? (uint32_t)line : 0;
}

static void load(void) {
    static const struct script_reader reader = {read_frames, describe};
    void *program = loader_open(NULL);
    const char *(*get_version)(void) =
        python.layout ? NULL : (const char *(*)(void))loader_symbol(program, "Py_GetVersion");
    if (!get_version)
        return;
    const char *version = get_version();
    python.thread_state = (__typeof__(python.thread_state))loader_symbol(program, "PyGILState_GetThisThreadState");
    python.line_at = (__typeof__(python.line_at))loader_symbol(program, "PyCode_Addr2Line");
    python.code_type = loader_symbol(program, "PyCode_Type");
    python.is_finalizing = (__typeof__(python.is_finalizing))loader_symbol(program, "Py_IsFinalizing");
    if (!python.is_finalizing)
        python.is_finalizing = (__typeof__(python.is_finalizing))loader_symbol(program, "_Py_IsFinalizing");
    /* Free-threaded builds lay their objects out differently. */
    bool is_usual = text_starts(version, "3.") && !strstr(version, "free-threading") && sizeof(void *) == 8 &&
                    python.thread_state && python.line_at && python.is_finalizing;
    for (size_t i = 0; is_usual && i < COUNT_OF(layouts); i++)
        python.layout = layouts[i].minor == strtol(version + 2, NULL, 10) ? &layouts[i] : python.layout;
    if (python.layout)
        recorder_set_script_reader(&reader);
    else
        recorder_note_if_used("Stacks have no Python frames: memprof reads those of CPython 3.10 to 3.14, built with "
                              "the GIL, and this is another.");
}

static const char *attach(void) {
    load();
    return NULL;
}

const struct backend python_backend = {.load = load, .attach = attach};
