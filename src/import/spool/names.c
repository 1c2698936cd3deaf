/* Turns a spool's return addresses into frames. */
#include "base/numbers.h"
#include "base/text.h"
#include "import/spool/scripts.h"
#include "import/spool/spool_reader.h"
#include "symbols/symbols.h"

enum { MAX_INLINED = 64 };

struct named_module {
    const struct spool_module *recorded;
    struct symbol_module *symbols;
    bool opened, is_interpreter;
    uint32_t same_as;     /* the first module with the same file, which alone is opened */
    struct map by_offset; /* -> the stack of the frames at that offset, + 1 */
};

struct spool_names {
    VEC(struct named_module) modules;
    struct map stacks; /* spool_ref -> stack_id + 1 */
    struct script_frames script_frames;
    VEC(frame_id) frames; /* of the stack that is being named */
};

static bool same_file(const struct spool_module *a, const struct spool_module *b) {
    return a->path == b->path && a->modified_ns == b->modified_ns &&
           memcmp(a->build_id, b->build_id, sizeof a->build_id) == 0;
}

static void read_modules(struct spool_reader *reader, struct spool_names *names) {
    struct map by_path = {0}; /* -> the index of the first module with the file now at that path, + 1 */
    spool_each (spool_module, recorded, reader, SPOOL_MODULES) {
        const char *file = text_base_name(spool_raw_text(reader, recorded->path));
        struct named_module module = {.recorded = recorded,
                                      .same_as = (uint32_t)names->modules.count,
                                      .is_interpreter = text_starts(file, "python") || text_starts(file, "libpython")};
        uint64_t earlier = map_get(&by_path, recorded->path);
        // NOLINTNEXTLINE(clang-analyzer-core.NullDereference)
        if (earlier && same_file(names->modules.items[earlier - 1].recorded, recorded))
            module.same_as = (uint32_t)(earlier - 1);
        else
            map_put(&by_path, recorded->path, names->modules.count + 1);
        vec_push(&names->modules, module);
    }
    map_free(&by_path);
}

static struct spool_names *names_of(struct spool_reader *reader) {
    if (!reader->names) {
        reader->names = xcalloc(1, sizeof *reader->names);
        read_modules(reader, reader->names);
        script_frames_read(&reader->names->script_frames, reader);
    }
    return reader->names;
}

void spool_names_free(struct spool_reader *reader) {
    struct spool_names *names = reader->names;
    if (!names)
        return;
    vec_each (module, &names->modules) {
        symbols_close(module->symbols);
        map_free(&module->by_offset);
    }
    vec_free(&names->modules);
    vec_free(&names->frames);
    map_free(&names->stacks);
    script_frames_free(&names->script_frames);
    free(names);
}

static void open_module(struct spool_reader *reader, struct named_module *module) {
    const struct spool_module *recorded = module->recorded;
    struct module_identity identity = {.path = spool_raw_text(reader, recorded->path),
                                       .build_id = recorded->build_id,
                                       .file_bytes = recorded->file_bytes,
                                       .modified_ns = recorded->modified_ns};
    if (recorded->build_id_size <= sizeof recorded->build_id)
        identity.build_id_size = recorded->build_id_size;
    enum module_status status;
    module->symbols = symbols_open(&identity, &status);
    module->opened = true;
    if (status != MODULE_FOUND && identity.path[0] == '/')
        profile_warn(reader->profile, "%s %s, so its frames show offsets and not names.", identity.path,
                     status == MODULE_CHANGED ? "has changed since it was recorded" : "is no longer there");
}

static stack_id name_offset(struct spool_reader *reader, struct named_module *module, uint64_t offset) {
    struct profile *profile = reader->profile;
    if (!module->opened)
        open_module(reader, module);
    struct location locations[MAX_INLINED] = {{0}};
    size_t count = module->symbols ? symbols_locate(module->symbols, offset, locations, MAX_INLINED) : 1;
    frame_id frames[MAX_INLINED];
    for (size_t i = 0; i < count; i++) {
        struct frame frame = {.module = spool_text(reader, module->recorded->path),
                              .line = locations[i].line,
                              .offset = locations[i].line ? 0 : offset,
                              .flags = locations[i].inlined ? FRAME_INLINED : 0};
        char *fallback =
            xformat("%s+0x%llx", text_base_name(profile_text(profile, frame.module)), (unsigned long long)offset);
        frame.name = profile_add_text(profile, locations[i].function ? locations[i].function : fallback);
        frame.file = profile_add_text(profile, locations[i].file);
        frames[i] = profile_add_frame(profile, frame);
        free(fallback);
    }
    return profile_add_stack(profile, frames, count);
}

/* The last of the first `module_count` modules that covers the address, or NULL. */
static struct named_module *module_at(const struct spool_names *names, uint64_t address, uint32_t module_count) {
    for (size_t i = LESSER(module_count, names->modules.count); i > 0; i--) {
        struct named_module *module = &names->modules.items[i - 1];
        if (address >= module->recorded->start && address < module->recorded->end)
            return module;
    }
    return NULL;
}

static struct id_list frames_at_offset(struct spool_reader *reader, struct named_module *module, uint64_t offset) {
    uint64_t known = map_get(&module->by_offset, offset);
    if (known)
        return profile_stack(reader->profile, (stack_id)(known - 1));
    stack_id frames = name_offset(reader, module, offset);
    map_put(&module->by_offset, offset, frames + 1);
    return profile_stack(reader->profile, frames);
}

static void add_native(struct spool_reader *reader, uint64_t return_address, uint32_t module_count) {
    struct spool_names *names = reader->names;
    /* The call ends just before the address that it returns to, which may belong to the next line. */
    uint64_t address = return_address - 1;
    const struct named_module *module = module_at(names, address, module_count);
    if (!module) {
        struct frame frame = {.name = profile_add_text(reader->profile, "[generated code]"), .offset = address};
        vec_push(&names->frames, profile_add_frame(reader->profile, frame));
        return;
    }
    /* Where there are Python frames, they say all that the interpreter's own would. */
    if (module->recorded->is_recorder || (module->is_interpreter && names->script_frames.by_word.count))
        return;
    struct id_list frames =
        frames_at_offset(reader, &names->modules.items[module->same_as], address - module->recorded->bias);
    for (size_t i = 0; i < frames.count; i++)
        vec_push(&names->frames, frames.ids[i]);
}

static void add_script_frame(struct spool_names *names, uint64_t word) {
    struct id_list frames = script_frames_of(&names->script_frames, word);
    for (size_t i = 0; i < frames.count; i++)
        vec_push(&names->frames, frames.ids[i]);
}

static void add_frames(struct spool_reader *reader, spool_ref ref) {
    const struct spool_stack *stack = spool_heap_bytes(reader, ref, sizeof *stack);
    const uint64_t *words = NULL;
    if (stack && stack->depth <= SPOOL_MAX_FRAMES)
        words = spool_bytes(reader, (uint64_t)ref * 8 + sizeof *stack, stack->depth * sizeof *words);
    if (!words) {
        reader->damaged = true;
        return;
    }
    struct spool_names *names = reader->names;
    for (size_t i = 0; i < stack->depth; i++) {
        if (words[i] & SPOOL_SCRIPT_FRAME)
            add_script_frame(names, words[i]);
        else
            add_native(reader, words[i], stack->module_count);
    }
    if (stack->truncated) {
        struct frame note = {.name = profile_add_text(reader->profile, "[outer frames not kept]"), .flags = FRAME_NOTE};
        vec_push(&names->frames, profile_add_frame(reader->profile, note));
    }
}

static void add_named_frames(struct spool_reader *reader, spool_ref ref) {
    const struct spool_named_stack *named = spool_heap_bytes(reader, ref, sizeof *named);
    if (!named)
        return;
    struct frame name = {.name = spool_text(reader, named->name), .flags = FRAME_SPAN | FRAME_BLOCK_NAME};
    vec_push(&reader->names->frames, profile_add_frame(reader->profile, name));
    if (named->outer)
        add_frames(reader, named->outer);
}

static stack_id name_stack(struct spool_reader *reader, spool_ref ref) {
    const struct spool_stack *stack = spool_heap_bytes(reader, ref, sizeof *stack);
    struct spool_names *names = reader->names;
    names->frames.count = 0;
    if (stack && stack->is_named)
        add_named_frames(reader, ref);
    else
        add_frames(reader, ref);
    return profile_add_stack(reader->profile, names->frames.items, names->frames.count);
}

stack_id spool_stack(struct spool_reader *reader, spool_ref ref) {
    struct spool_names *names = names_of(reader);
    if (!ref)
        return 0;
    uint64_t known = map_get(&names->stacks, ref);
    if (known)
        return (stack_id)(known - 1);
    stack_id stack = name_stack(reader, ref);
    map_put(&names->stacks, ref, stack + 1);
    return stack;
}

static const char *why_no_stack(const struct spool_header *header) {
    if (!(header->windows[WINDOW_STANDING].request.switches & TRACE_STACKS))
        return "PROFILE_WITH_STACK is off";
    if (header->losses[LOST_STACKS] || header->losses[LOST_BLOCK_DETAIL])
        return "no room in the spool for its stack";
    return header->view.is_attachment ? "allocated before memprof attached" : "allocated outside the recorded region";
}

stack_id spool_block_stack(struct spool_reader *reader, spool_ref ref) {
    stack_id stack = spool_stack(reader, ref);
    if (stack)
        return stack;
    return profile_add_missing_stack(reader->profile, why_no_stack(reader->header), 0);
}
