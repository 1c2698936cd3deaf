#include "import/pprof.h"

#include "base/numbers.h"
#include "base/text.h"
#include "base/units.h"
#include "import/readers.h"

#define MOST_FILE_BYTES (64 * MIB)
/* Two bytes of a file can stand for a hundred in memory. */
#define MOST_DECODED_BYTES GIB

enum { MOST_LINES_OF_LOCATION = 64, MOST_FRAMES = 1024 };

/* The format has no signature. A profile starts with its first measure: field 1, a small length, and in that field 1,
 * a number. */
bool pprof_matches(const struct input *input) {
    return input_size(input) >= 3 && input->at[0] == 0x0a && input->at[1] >= 2 && input->at[1] <= 12 &&
           input->at[2] == 0x08;
}

static void *take_memory(void *context, size_t size) {
    struct pprof_file *file = context;
    file->decoded_bytes += size;
    return file->decoded_bytes <= MOST_DECODED_BYTES ? arena_alloc(&file->arena, 1, size) : NULL;
}

static void leave_to_arena(void *context, void *memory) {
    (void)context;
    (void)memory;
}

static bool decode(struct pprof_file *file, struct input *input, struct error *error) {
    if (input_need(input, MOST_FILE_BYTES + 1))
        return fail(error, "is a pprof profile of more than %s, which is the limit", units_bytes(MOST_FILE_BYTES).text);
    if (input->damage.text[0])
        return fail(error, "%s", input->damage.text);
    ProtobufCAllocator allocator = {take_memory, leave_to_arena, file};
    file->message = pprof__profile__unpack(&allocator, input_size(input), (const uint8_t *)input->at);
    if (file->decoded_bytes > MOST_DECODED_BYTES)
        return fail(error, "is a pprof profile that takes more than %s to decode, which is the limit",
                    units_bytes(MOST_DECODED_BYTES).text);
    if (!file->message)
        return fail(error, "starts like a pprof profile, but is damaged or cut short");
    return true;
}

static bool has_text(const struct pprof_file *file, int64_t index) {
    return (uint64_t)index < file->message->n_texts;
}

static bool read_texts(struct pprof_file *file) {
    const Pprof__Profile *message = file->message;
    file->texts = arena_array(&file->arena, text_id, message->n_texts);
    for (size_t i = 0; i < message->n_texts; i++)
        if (message->texts[i].len)
            file->texts[i] =
                profile_add_bytes(file->profile, (const char *)message->texts[i].data, message->texts[i].len);
    for (size_t i = 0; i < message->n_measures; i++)
        if (!has_text(file, message->measures[i]->name) || !has_text(file, message->measures[i]->unit))
            return false;
    return true;
}

/* `functions` has, for each id, its index + 1. */
static bool read_location(struct pprof_file *file, const Pprof__Location *location, const struct map *functions,
                          uint64_t frame_flags) {
    frame_id frames[MOST_LINES_OF_LOCATION];
    size_t count = LESSER(location->n_lines, COUNT_OF(frames));
    for (size_t i = 0; i < count; i++) {
        const Pprof__Line *line = location->lines[i];
        uint64_t place = map_get(functions, line->function_id);
        const Pprof__Function *function = place ? file->message->functions[place - 1] : NULL;
        if (!function || !has_text(file, function->name) || !has_text(file, function->file))
            return false;
        bool has_number = line->number > 0 && line->number <= UINT32_MAX;
        frames[i] = profile_add_frame(file->profile, (struct frame){.name = file->texts[function->name],
                                                                    .file = file->texts[function->file],
                                                                    .line = has_number ? (uint32_t)line->number : 0,
                                                                    .flags = frame_flags});
    }
    map_put(&file->locations, location->id, (count ? profile_add_stack(file->profile, frames, count) : 0) + 1ULL);
    return true;
}

static bool read_locations(struct pprof_file *file, uint64_t frame_flags) {
    const Pprof__Profile *message = file->message;
    struct map functions = {0};
    for (size_t i = 0; i < message->n_functions; i++)
        map_put(&functions, message->functions[i]->id, i + 1);
    bool is_sound = true;
    for (size_t i = 0; is_sound && i < message->n_locations; i++)
        is_sound = read_location(file, message->locations[i], &functions, frame_flags);
    map_free(&functions);
    return is_sound;
}

static bool sample_is_sound(const struct pprof_file *file, const Pprof__Sample *sample) {
    for (size_t i = 0; i < sample->n_location_ids; i++)
        if (!map_get(&file->locations, sample->location_ids[i]))
            return false;
    for (size_t i = 0; i < sample->n_labels; i++)
        if (!has_text(file, sample->labels[i]->key) || !has_text(file, sample->labels[i]->text))
            return false;
    return sample->n_values == file->message->n_measures;
}

bool pprof_open(struct pprof_file *file, struct input *input, struct profile *profile, uint64_t frame_flags,
                struct error *error) {
    *file = (struct pprof_file){.profile = profile};
    if (!decode(file, input, error))
        return false;
    if (!read_texts(file) || !read_locations(file, frame_flags))
        return fail(error, "is a pprof profile that lacks some of its texts or functions; was it cut short?");
    for (size_t i = 0; i < file->message->n_samples; i++)
        if (!sample_is_sound(file, file->message->samples[i]))
            return fail(error, "is a pprof profile whose sample %zu lacks a location, a text or a value", i + 1);
    return true;
}

void pprof_close(struct pprof_file *file) {
    map_free(&file->locations);
    arena_free(&file->arena);
}

const char *pprof_label(const struct pprof_file *file, const Pprof__Sample *sample, const char *key) {
    for (size_t i = 0; i < sample->n_labels; i++)
        if (text_is(pprof_text(file, sample->labels[i]->key), key))
            return pprof_text(file, sample->labels[i]->text);
    return "";
}

stack_id pprof_stack(const struct pprof_file *file, const Pprof__Sample *sample) {
    frame_id frames[MOST_FRAMES];
    size_t count = 0;
    for (size_t i = 0; i < sample->n_location_ids && count < MOST_FRAMES; i++) {
        stack_id of_location = (stack_id)(map_get(&file->locations, sample->location_ids[i]) - 1);
        struct id_list lines = profile_stack(file->profile, of_location);
        for (size_t line = 0; line < lines.count && count < MOST_FRAMES; line++)
            frames[count++] = lines.ids[line];
    }
    if (count == MOST_FRAMES)
        frames[count - 1] = profile_add_frame(
            file->profile,
            (struct frame){.name = profile_add_text(file->profile, "[outer frames not kept]"), .flags = FRAME_NOTE});
    return count ? profile_add_stack(file->profile, frames, count) : 0;
}
