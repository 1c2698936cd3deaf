/* Turns a spool's return addresses into frames. */
#include "base/text.h"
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
    struct map stacks, script_frames;
    VEC(frame_id) frames;
};

static bool same_file(const struct spool_module *a, const struct spool_module *b) {
    return a->path == b->path && a->modified_ns == b->modified_ns &&
           memcmp(a->build_id, b->build_id, sizeof a->build_id) == 0;
}

static struct spool_names *names_of(struct spool_reader *reader) {
    if (reader->names)
        return reader->names;
    struct spool_names *names = reader->names = xcalloc(1, sizeof *names);
    struct map by_path = {0};
    spool_each (spool_module, recorded, reader, SPOOL_MODULES) {
        const char *file = text_base_name(spool_raw_text(reader, recorded->path));
        uint64_t first = map_get(&by_path, recorded->path);
        if (!first || !same_file(names->modules.items[first - 1].recorded,
                                 recorded)) // NOLINT(clang-analyzer-core.NullDereference)
            map_put(&by_path, recorded->path, first = names->modules.count + 1);
        vec_push(&names->modules, (struct named_module){.recorded = recorded,
                                                        .same_as = (uint32_t)(first - 1),
                                                        .is_interpreter = text_starts(file, "python") ||
                                                                          text_starts(file, "libpython")});
    }
    map_free(&by_path);
    spool_each (spool_script_frame, script, reader, SPOOL_SCRIPT_FRAMES) {
        struct frame frame = {.name = spool_text(reader, script->name),
                              .file = spool_text(reader, script->file),
                              .line = script->line,
                              .flags = FRAME_PYTHON};
        map_put(&names->script_frames, script->word, profile_add_frame(reader->profile, frame));
    }
    return names;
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
    map_free(&names->script_frames);
    free(names);
}

static void open_module(struct spool_reader *reader, struct named_module *module) {
    const struct spool_module *recorded = module->recorded;
    struct module_identity identity = {spool_raw_text(reader, recorded->path), recorded->build_id,
                                       recorded->build_id_size <= sizeof recorded->build_id ? recorded->build_id_size
                                                                                            : 0,
                                       recorded->file_bytes, recorded->modified_ns};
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

static void add_native(struct spool_reader *reader, uint64_t return_address, uint32_t module_count) {
    struct spool_names *names = reader->names;
    uint64_t address = return_address - 1;
    for (size_t i = module_count < names->modules.count ? module_count : names->modules.count; i--;) {
        const struct spool_module *recorded = names->modules.items[i].recorded;
        if (address < recorded->start || address >= recorded->end)
            continue;
        /* Where there are Python frames, they say all that the interpreter's own would. */
        if (recorded->is_recorder || (names->modules.items[i].is_interpreter && names->script_frames.count))
            return;
        struct named_module *module = &names->modules.items[names->modules.items[i].same_as];
        uint64_t offset = address - recorded->bias, known = map_get(&module->by_offset, offset);
        if (!known)
            map_put(&module->by_offset, offset, known = name_offset(reader, module, offset) + 1);
        struct id_list frames = profile_stack(reader->profile, (stack_id)(known - 1));
        for (size_t f = 0; f < frames.count; f++)
            vec_push(&names->frames, frames.ids[f]);
        return;
    }
    frame_id frame =
        profile_add_frame(reader->profile, (struct frame){.name = profile_add_text(reader->profile, "[generated code]"),
                                                          .offset = address});
    vec_push(&names->frames, frame);
}

static stack_id name_stack(struct spool_reader *reader, spool_ref ref) {
    const struct spool_stack *stack = spool_bytes(reader, (uint64_t)ref * 8, sizeof *stack);
    const uint64_t *words = stack && stack->depth <= SPOOL_MAX_FRAMES
                                ? spool_bytes(reader, (uint64_t)ref * 8 + sizeof *stack, stack->depth * sizeof *words)
                                : NULL;
    if (!words) {
        reader->damaged = true;
        return 0;
    }
    struct spool_names *names = reader->names;
    names->frames.count = 0;
    for (size_t i = 0; i < stack->depth; i++) {
        if (!(words[i] & SPOOL_SCRIPT_FRAME))
            add_native(reader, words[i], stack->module_count);
        else if (map_get(&names->script_frames, words[i]))
            vec_push(&names->frames, (frame_id)map_get(&names->script_frames, words[i]));
    }
    if (stack->truncated) {
        frame_id cut = profile_add_frame(
            reader->profile,
            (struct frame){.name = profile_add_text(reader->profile, "[outer frames not kept]"), .flags = FRAME_NOTE});
        vec_push(&names->frames, cut);
    }
    return profile_add_stack(reader->profile, names->frames.items, names->frames.count);
}

stack_id spool_stack(struct spool_reader *reader, spool_ref ref) {
    struct spool_names *names = names_of(reader);
    uint64_t known = ref ? map_get(&names->stacks, ref) : 1;
    if (!known)
        map_put(&names->stacks, ref, known = name_stack(reader, ref) + 1);
    return (stack_id)(known - 1);
}

stack_id spool_block_stack(struct spool_reader *reader, spool_ref ref) {
    stack_id stack = spool_stack(reader, ref);
    bool full = reader->header->losses[LOST_STACKS] || reader->header->losses[LOST_BLOCK_DETAIL];
    bool is_off = !(reader->header->windows[WINDOW_STANDING].request.switches & TRACE_STACKS);
    return stack ? stack
                 : profile_add_excuse(reader->profile,
                                      is_off ? "PROFILE_WITH_STACK is off"
                                      : full ? "no room in the spool for its stack"
                                             : "allocated outside the recorded region",
                                      0);
}
