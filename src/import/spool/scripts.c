/* A notebook's cell gets its number for a file name. A line of compiled code gets its kernel below it, and the model's
 * lines above it, where PyTorch's own snapshots have them too. */
#include "import/spool/scripts.h"

#include "base/text.h"
#include "frameworks/inductor.h"
#include "frameworks/python_traceback.h"
#include "frameworks/recognize.h"
#include "symbols/sources.h"

enum { MOST_MODEL_FRAMES = 128 };

/* The maps' keys are hashes of texts. */
struct scripts {
    struct spool_reader *reader;
    struct map cells;        /* a cell's file, without its folder, which differs in each kernel -> its number */
    struct map first_parts;  /* a compiled file -> the index of its first origin, + 1 */
    struct map seen_files;   /* each file that has a frame -> 1 */
    struct map seen_by_name; /* the same without its folder -> its spool_ref */
    struct sources sources;
    struct arena arena;
};

static uint64_t hash_of(const char *text) {
    return hash_bytes(text, strlen(text));
}

static void index_files(struct scripts *scripts) {
    struct spool_reader *reader = scripts->reader;
    uint64_t count = 0;
    spool_each (spool_script_origin, origin, reader, SPOOL_SCRIPT_ORIGINS) {
        const char *file = spool_raw_text(reader, origin->file);
        count++;
        if (!origin->is_compiled)
            map_put(&scripts->cells, hash_of(text_base_name(file)), (uint64_t)origin->number + 1);
        else if (!map_get(&scripts->first_parts, hash_of(file)))
            map_put(&scripts->first_parts, hash_of(file), count);
    }
    spool_each (spool_script_frame, script, reader, SPOOL_SCRIPT_FRAMES) {
        const char *file = spool_raw_text(reader, script->file);
        map_put(&scripts->seen_files, hash_of(file), 1);
        if (script->file)
            map_put(&scripts->seen_by_name, hash_of(text_base_name(file)), script->file);
    }
}

/* "In[3]", or NULL. */
static const char *cell_name(struct scripts *scripts, const char *file) {
    uint64_t number_plus_one = map_get(&scripts->cells, hash_of(text_base_name(file)));
    return number_plus_one ? arena_format(&scripts->arena, "In[%u]", (unsigned)(number_plus_one - 1)) : NULL;
}

static struct frame python_frame(struct scripts *scripts, const char *function, const char *file, uint32_t line) {
    struct profile *profile = scripts->reader->profile;
    const char *cell = cell_name(scripts, file);
    return (struct frame){.name = profile_add_text(profile, function),
                          .file = profile_add_text(profile, cell ? cell : file),
                          .line = line,
                          .flags = FRAME_PYTHON};
}

/* A compiled file's parts were recorded together, in the order of their lines. */
static const char *traceback_at(struct scripts *scripts, const char *file, uint32_t line) {
    struct spool_reader *reader = scripts->reader;
    uint64_t first = map_get(&scripts->first_parts, hash_of(file));
    if (!first)
        return "";
    const struct spool_script_origin *found = NULL;
    for (uint64_t i = first - 1; i < spool_count(reader, SPOOL_SCRIPT_ORIGINS); i++) {
        const struct spool_script_origin *part = spool_nth(reader, SPOOL_SCRIPT_ORIGINS, i);
        if (!part || part->number > line || (found && part->file != found->file))
            break;
        found = part;
    }
    return found ? spool_raw_text(reader, found->traceback) : "";
}

static bool has_run(struct scripts *scripts, const char *file) {
    return map_get(&scripts->seen_files, hash_of(file)) || cell_name(scripts, file);
}

/* The line of that file that has the frame's code, or 0. With nothing to compare, only a file that ran is trusted. */
static uint32_t line_in(struct scripts *scripts, const char *file, const struct traceback_frame *frame) {
    const struct source *source = sources_read(&scripts->sources, file);
    if (source->count && frame->code[0])
        return source_find_line(source, frame->code, frame->line);
    return text_is(file, frame->file) && has_run(scripts, file) ? frame->line : 0;
}

/* Inductor's cache keeps the tracebacks of whatever first compiled a graph. That may be this program before it was
 * edited or moved, so the frame's code is looked for. False if it is not found. */
static bool bring_up_to_date(struct scripts *scripts, struct traceback_frame *frame) {
    spool_ref namesake = (spool_ref)map_get(&scripts->seen_by_name, hash_of(text_base_name(frame->file)));
    if (namesake && !has_run(scripts, frame->file)) {
        const char *moved = spool_raw_text(scripts->reader, namesake);
        uint32_t line = line_in(scripts, moved, frame);
        if (line) {
            frame->file = moved;
            frame->line = line;
            return true;
        }
    }
    frame->line = line_in(scripts, frame->file, frame);
    return frame->line != 0;
}

/* Innermost first. It may also have been another program altogether, whose own files did not run in this one. */
static size_t find_model_frames(struct scripts *scripts, const char *traceback, frame_id *frames) {
    struct profile *profile = scripts->reader->profile;
    struct frame found[MOST_MODEL_FRAMES];
    size_t count = 0;
    bool has_own = false, has_own_that_ran = false;
    struct traceback_frame written;
    while (count < MOST_MODEL_FRAMES && traceback_next(&traceback, &written, &scripts->arena)) {
        if (!bring_up_to_date(scripts, &written))
            continue;
        found[count] = python_frame(scripts, written.function, written.file, written.line);
        if (recognize_role(profile, &found[count]) == ROLE_OWN) {
            has_own = true;
            has_own_that_ran |= has_run(scripts, written.file);
        }
        count++;
    }
    if (has_own && !has_own_that_ran)
        return 0;
    for (size_t i = 0; i < count; i++)
        frames[i] = profile_add_frame(profile, found[count - 1 - i]);
    return count;
}

/* 0 if the file is gone, or the line allocates no buffer. */
static frame_id kernel_frame(struct scripts *scripts, const char *file, uint32_t line) {
    struct profile *profile = scripts->reader->profile;
    const struct source *source = sources_read(&scripts->sources, file);
    if (!line || line > source->count)
        return 0;
    const char *kernel = inductor_kernel_of_buffer(source->lines + line - 1, source->count - line + 1, &scripts->arena);
    if (!kernel)
        return 0;
    return profile_add_frame(profile, (struct frame){.name = profile_add_text(profile, kernel), .flags = FRAME_SPAN});
}

static uint32_t add_list(struct scripts *scripts, const struct spool_script_frame *script, struct intern_table *lists) {
    struct spool_reader *reader = scripts->reader;
    const char *file = spool_raw_text(reader, script->file);
    frame_id frames[MOST_MODEL_FRAMES + 2];
    size_t count = 0;
    frame_id kernel = inductor_wrote(file) ? kernel_frame(scripts, file, script->line) : 0;
    if (kernel)
        frames[count++] = kernel;
    struct frame itself = python_frame(scripts, spool_raw_text(reader, script->name), file, script->line);
    frames[count++] = profile_add_frame(reader->profile, itself);
    count += find_model_frames(scripts, traceback_at(scripts, file, script->line), frames + count);
    return intern(lists, frames, count * sizeof *frames);
}

void script_frames_read(struct script_frames *frames, struct spool_reader *reader) {
    struct scripts scripts = {.reader = reader};
    index_files(&scripts);
    spool_each (spool_script_frame, script, reader, SPOOL_SCRIPT_FRAMES) {
        map_put(&frames->by_word, script->word, (uint64_t)add_list(&scripts, script, &frames->lists) + 1);
        arena_free(&scripts.arena);
    }
    map_free(&scripts.cells);
    map_free(&scripts.first_parts);
    map_free(&scripts.seen_files);
    map_free(&scripts.seen_by_name);
    sources_free(&scripts.sources);
}

struct id_list script_frames_of(const struct script_frames *frames, uint64_t word) {
    uint64_t found = map_get(&frames->by_word, word);
    return found ? id_list_in(&frames->lists, (uint32_t)(found - 1)) : (struct id_list){0};
}

void script_frames_free(struct script_frames *frames) {
    map_free(&frames->by_word);
    intern_free(&frames->lists);
}
