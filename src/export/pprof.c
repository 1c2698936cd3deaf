/* Each stack's figures for the whole run, as a pprof profile. A sample is one stack on one device. */
#include <pprof.pb-c.h>
#include <zlib.h>

#include "analysis/naming/places.h"
#include "base/numbers.h"
#include "export/export.h"

struct measure {
    const char *name, *unit;
    size_t offset;         /* in struct holder */
    unsigned unless_lacks; /* enum device_unknown: with any of these on a device, the measure is left out */
};

/* But for the peak's, the names are those of Go's heap profiles. The last one that a file has is shown first. */
static const struct measure all_measures[] = {
    {"alloc_objects", "count", offsetof(struct holder, allocs), UNKNOWN_HISTORY | UNKNOWN_COUNTS},
    {"alloc_space", "bytes", offsetof(struct holder, allocated_bytes), UNKNOWN_HISTORY | UNKNOWN_COUNTS},
    {"inuse_objects", "count", offsetof(struct holder, live_blocks), UNKNOWN_BLOCK_COUNT},
    {"inuse_space", "bytes", offsetof(struct holder, live_bytes), 0},
    {"peak_objects", "count", offsetof(struct holder, peak_blocks), UNKNOWN_HISTORY | UNKNOWN_BLOCK_COUNT},
    {"peak_space", "bytes", offsetof(struct holder, peak_bytes), UNKNOWN_HISTORY},
};

struct writer {
    const struct profile *profile;
    const struct sites *sites;
    VEC(const struct measure *) chosen;
    VEC(Pprof__Measure *) measures;
    VEC(Pprof__Sample *) samples;
    VEC(Pprof__Location *) locations;
    VEC(Pprof__Function *) functions;
    struct intern_table texts;
    struct map function_ids; /* by name and file */
    uint64_t *location_of_frame;
    struct arena arena;
};

#define NEW_MESSAGE(writer, type, initial) ((type *)arena_copy(&(writer)->arena, &(type)initial, sizeof(type)))

static int64_t add_text(struct writer *writer, const char *text) {
    return intern(&writer->texts, text, strlen(text));
}

static uint64_t add_function(struct writer *writer, const char *name, const char *file) {
    int64_t name_index = add_text(writer, name), file_index = add_text(writer, file);
    uint64_t key = (uint64_t)name_index << 32 | (uint64_t)file_index;
    if (!map_get(&writer->function_ids, key)) {
        Pprof__Function *function = NEW_MESSAGE(writer, Pprof__Function, PPROF__FUNCTION__INIT);
        function->id = writer->functions.count + 1;
        function->name = name_index;
        function->file = file_index;
        vec_push(&writer->functions, function);
        map_put(&writer->function_ids, key, function->id);
    }
    return map_get(&writer->function_ids, key);
}

static uint64_t add_location(struct writer *writer, const char *name, const char *file, uint32_t number) {
    Pprof__Line *line = NEW_MESSAGE(writer, Pprof__Line, PPROF__LINE__INIT);
    line->function_id = add_function(writer, name, file);
    line->number = number;
    Pprof__Location *location = NEW_MESSAGE(writer, Pprof__Location, PPROF__LOCATION__INIT);
    location->id = writer->locations.count + 1;
    location->lines = arena_array(&writer->arena, Pprof__Line *, 1);
    location->lines[location->n_lines++] = line;
    vec_push(&writer->locations, location);
    return location->id;
}

static uint64_t location_of(struct writer *writer, frame_id id) {
    if (!writer->location_of_frame[id]) {
        const struct frame *frame = profile_frame(writer->profile, id);
        struct place place = place_of_frame(writer->profile, frame, &writer->arena);
        const char *name = place.function[0] ? place.function : profile_text(writer->profile, frame->name);
        writer->location_of_frame[id] = add_location(writer, name, place.line ? place.file : place.module, place.line);
    }
    return writer->location_of_frame[id];
}

/* pprof's first table is by innermost frame, which would be the same allocator for every stack. So a stack starts at
 * its first frame that is not plumbing. */
static size_t first_shown(const struct writer *writer, struct id_list stack) {
    for (size_t i = 0; i < stack.count; i++)
        if (writer->sites->roles[stack.ids[i]] != ROLE_PLUMBING)
            return i;
    return 0;
}

static void add_stack(struct writer *writer, Pprof__Sample *sample, stack_id id) {
    struct id_list stack = profile_stack(writer->profile, profile_stack_is_known(writer->profile, id) ? id : 0);
    sample->location_ids = arena_array(&writer->arena, uint64_t, stack.count + 1);
    for (size_t i = first_shown(writer, stack); i < stack.count; i++)
        sample->location_ids[sample->n_location_ids++] = location_of(writer, stack.ids[i]);
    if (!stack.count)
        sample->location_ids[sample->n_location_ids++] =
            add_location(writer, sites_label_of_stack(writer->sites, id), "", 0);
}

static void add_label(struct writer *writer, Pprof__Sample *sample, const char *key, const char *text) {
    Pprof__Label *label = NEW_MESSAGE(writer, Pprof__Label, PPROF__LABEL__INIT);
    label->key = add_text(writer, key);
    label->text = add_text(writer, text);
    sample->labels[sample->n_labels++] = label;
}

static void add_sample(struct writer *writer, const struct device *device, const struct holder *holder) {
    Pprof__Sample *sample = NEW_MESSAGE(writer, Pprof__Sample, PPROF__SAMPLE__INIT);
    sample->values = arena_array(&writer->arena, int64_t, writer->chosen.count);
    bool has_value = false;
    vec_each (measure, &writer->chosen) {
        uint64_t value = *(const uint64_t *)((const char *)holder + (*measure)->offset);
        sample->values[sample->n_values++] = (int64_t)LESSER(value, INT64_MAX);
        has_value |= value != 0;
    }
    if (!has_value)
        return;
    add_stack(writer, sample, holder->stack);
    sample->labels = arena_array(&writer->arena, Pprof__Label *, 2);
    add_label(writer, sample, "device", device_label(device->kind, device->index).text);
    add_label(writer, sample, "site", sites_label_of_stack(writer->sites, holder->stack));
    vec_push(&writer->samples, sample);
}

static void choose_measures(struct writer *writer) {
    unsigned unknown = 0;
    vec_each (device, &writer->profile->devices)
        if (device->holders.count)
            unknown |= device->unknown;
    for (const struct measure *each = all_measures; each < all_measures + COUNT_OF(all_measures); each++) {
        if (each->unless_lacks & unknown)
            continue;
        Pprof__Measure *measure = NEW_MESSAGE(writer, Pprof__Measure, PPROF__MEASURE__INIT);
        measure->name = add_text(writer, each->name);
        measure->unit = add_text(writer, each->unit);
        vec_push(&writer->measures, measure);
        vec_push(&writer->chosen, each);
    }
}

/* It lives in the writer's arena. */
static Pprof__Profile *finish_message(struct writer *writer) {
    const struct profile *profile = writer->profile;
    Pprof__Profile *message = NEW_MESSAGE(writer, Pprof__Profile, PPROF__PROFILE__INIT);
    message->measures = writer->measures.items;
    message->n_measures = writer->measures.count;
    message->samples = writer->samples.items;
    message->n_samples = writer->samples.count;
    message->locations = writer->locations.items;
    message->n_locations = writer->locations.count;
    message->functions = writer->functions.items;
    message->n_functions = writer->functions.count;
    message->time_unix_ns = profile->origin_unix_ns;
    message->default_measure = add_text(writer, (*vec_last(&writer->chosen))->name);
    message->comments = arena_array(&writer->arena, int64_t, profile->warnings.count);
    vec_each (warning, &profile->warnings)
        message->comments[message->n_comments++] = add_text(writer, profile_text(profile, *warning));
    message->texts = arena_array(&writer->arena, ProtobufCBinaryData, writer->texts.all.count);
    vec_each (text, &writer->texts.all)
        message->texts[message->n_texts++] = (ProtobufCBinaryData){text->size, (uint8_t *)text->bytes};
    return message;
}

/* The format asks for gzip. */
static bool save(const Pprof__Profile *message, const char *path, struct arena *arena, struct error *error) {
    enum { GZIP_WINDOW_BITS = MAX_WBITS + 16, USUAL_MEMORY_LEVEL = 8 };
    size_t size = pprof__profile__get_packed_size(message);
    if (size > INT32_MAX)
        return fail(error, "cannot write %s: a pprof profile holds at most 2 GiB", path);
    uint8_t *encoded = arena_alloc(arena, 1, size);
    z_stream stream = {.next_in = encoded, .avail_in = (uInt)pprof__profile__pack(message, encoded)};
    if (deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP_WINDOW_BITS, USUAL_MEMORY_LEVEL,
                     Z_DEFAULT_STRATEGY) != Z_OK)
        out_of_memory();
    stream.avail_out = (uInt)deflateBound(&stream, size);
    uint8_t *packed = arena_alloc(arena, 1, stream.avail_out);
    stream.next_out = packed;
    int result = deflate(&stream, Z_FINISH);
    deflateEnd(&stream);
    if (result != Z_STREAM_END)
        return fail(error, "cannot compress %s", path);
    return file_save(path, packed, stream.total_out, error);
}

bool pprof_write(const struct profile *profile, const struct sites *sites, const char *path, struct error *error) {
    struct writer writer = {.profile = profile, .sites = sites};
    writer.location_of_frame = arena_array(&writer.arena, uint64_t, profile->frames.all.count);
    add_text(&writer, "");
    choose_measures(&writer);
    vec_each (device, &profile->devices)
        vec_each (holder, &device->holders)
            add_sample(&writer, device, holder);
    bool is_saved = save(finish_message(&writer), path, &writer.arena, error);
    vec_free(&writer.chosen);
    vec_free(&writer.measures);
    vec_free(&writer.samples);
    vec_free(&writer.locations);
    vec_free(&writer.functions);
    intern_free(&writer.texts);
    map_free(&writer.function_ids);
    arena_free(&writer.arena);
    return is_saved;
}
