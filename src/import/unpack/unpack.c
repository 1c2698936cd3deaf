#include "import/unpack/unpack.h"

#include "base/buffer.h"
#include "base/text.h"
#include "base/units.h"
#include "format/expansion.h"
#include "import/unpack/archives.h"
#include "import/unpack/compressed.h"

enum { MOST_MEMBERS = 10000, MOST_NAMED = 3, MOST_NAME_BYTES = 200 };

static const struct archive_format *const formats[] = {&tar_format, &zip_format, &viewer_page_format};

/* The search of one file. */
struct search {
    unpacked_reader *read;
    size_t member_count; /* at all depths */
};

/* An archive that is being read. */
struct opened {
    const struct archive_format *format;
    struct source *packed;
    void *state;
};

struct name {
    char text[MOST_NAME_BYTES + 1];
};

/* What the members of an archive have turned out to be. */
struct contents {
    bool has_recording;
    struct name recording;
    size_t other_count;
    struct buffer others; /* the names of the first few */
};

static enum import_result read_any(struct search *search, struct source *source, struct profile *profile,
                                   struct error *error);

static const struct archive_format *format_of(const struct source *source) {
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        if (formats[i]->matches(source))
            return formats[i];
    return NULL;
}

/* NULL for a source that is not packed. */
static const char *packing_of(const struct source *source) {
    const struct archive_format *format = format_of(source);
    if (format)
        return format->description;
    const struct codec *codec = codec_of(source->head, source->head_size);
    return codec ? codec->description : NULL;
}

static struct name printable_name(const char *given) {
    struct name name = {"a file"};
    size_t size = text_printable_size(given, strnlen(given, MOST_NAME_BYTES));
    if (size) {
        memcpy(name.text, given, size);
        name.text[size] = '\0';
    }
    return name;
}

static enum import_result read_compressed(struct search *search, struct source *packed, struct profile *profile,
                                          struct error *error) {
    struct compressed *compressed = compressed_open(packed, codec_of(packed->head, packed->head_size));
    struct source content;
    source_open_inside(&content, packed, compressed_pull, compressed);
    enum import_result result = read_any(search, &content, profile, error);
    /* The checksum comes last, and an archive inside may have ended before it. */
    if (result == IMPORTED)
        source_pass_rest(&content);
    compressed_close(compressed);
    return result;
}

/* macOS adds a file of attributes for each that it packs. */
static void note_other_member(struct contents *contents, const struct source *member, const char *name) {
    if (!member->head_size || text_starts(text_base_name(name), "._"))
        return;
    contents->other_count++;
    if (contents->other_count <= MOST_NAMED)
        buffer_format(&contents->others, "%s%s", contents->others.count ? ", " : "", name);
}

/* Gives IMPORTED if the search may go on. */
static enum import_result read_member(struct search *search, const struct opened *opened, struct name name,
                                      struct contents *contents, struct profile *profile, struct error *error) {
    struct source member;
    struct profile found;
    source_open_inside(&member, opened->packed, opened->format->pull, opened->state);
    enum import_result result = member.head_size ? read_any(search, &member, &found, error) : IMPORT_OTHER_DATA;
    /* torch.save puts this first, and the gigabytes after it are tensors. */
    if (result != IMPORTED && text_ends(name.text, "/data.pkl") && !contents->has_recording) {
        error_set(error, "%s", opened->format->when_no_recording);
        return IMPORT_OTHER_DATA;
    }
    if (result == IMPORT_FAILED || result == IMPORT_SEVERAL) {
        error_set(error, "%s: %s", name.text, error->text);
        return result;
    }
    /* Skipping it would unpack it as well, but out of the limit's sight. */
    source_pass_rest(&member);
    if (result == IMPORT_OTHER_DATA) {
        note_other_member(contents, &member, name.text);
        return IMPORTED;
    }
    if (contents->has_recording) {
        profile_free(&found);
        error_set(error,
                  "is %s with more than one recording (%s and %s); unpack it, and give the files or their folder",
                  opened->format->description, contents->recording.text, name.text);
        return IMPORT_SEVERAL;
    }
    *profile = found;
    contents->has_recording = true;
    contents->recording = name;
    return IMPORTED;
}

static enum import_result read_members(struct search *search, const struct opened *opened, struct contents *contents,
                                       struct profile *profile, struct error *error) {
    const struct source_file *file = opened->packed->file;
    while (!file->expands_too_far) {
        const char *name = opened->format->next(opened->state);
        if (!name)
            break;
        search->member_count++;
        if (search->member_count > MOST_MEMBERS) {
            error_set(error, "holds more than %s files, which is past the limit", units_count(MOST_MEMBERS).text);
            return IMPORT_FAILED;
        }
        enum import_result result = read_member(search, opened, printable_name(name), contents, profile, error);
        if (result != IMPORTED)
            return result;
    }
    if (contents->has_recording)
        return IMPORTED;
    bool may_have_lost_one = search->member_count && file->damage.text[0];
    error_set(error, "%s", may_have_lost_one ? file->damage.text : opened->format->when_no_recording);
    return may_have_lost_one ? IMPORT_FAILED : IMPORT_OTHER_DATA;
}

static enum import_result read_archive(struct search *search, const struct archive_format *format,
                                       struct source *packed, struct profile *profile, struct error *error) {
    struct contents contents = {0};
    struct opened opened = {.format = format, .packed = packed, .state = format->open(packed)};
    enum import_result result = read_members(search, &opened, &contents, profile, error);
    format->close(opened.state);
    if (result != IMPORTED && contents.has_recording)
        profile_free(profile);
    if (contents.other_count > MOST_NAMED)
        buffer_format(&contents.others, " and %s more", units_count(contents.other_count - MOST_NAMED).text);
    if (result == IMPORTED && contents.other_count)
        profile_warn(profile, "Only %s was read. The rest of the archive is no recording: %s.", contents.recording.text,
                     buffer_string(&contents.others));
    vec_free(&contents.others);
    return result;
}

static enum import_result read_any(struct search *search, struct source *source, struct profile *profile,
                                   struct error *error) {
    if (!packing_of(source))
        return search->read(source, profile, error);
    if (source->depth == SOURCE_MAX_DEPTH) {
        error_set(error, "is packed more than %d times over, which is past the limit", SOURCE_MAX_DEPTH);
        return IMPORT_FAILED;
    }
    const struct archive_format *format = format_of(source);
    if (format)
        return read_archive(search, format, source, profile, error);
    return read_compressed(search, source, profile, error);
}

/* A reader tells of damage that it meets. This is for what lay beyond the recording. */
static void warn_of_rest(struct profile *profile, const struct source_file *file) {
    if (file->has_stray_bytes)
        profile_warn(profile, "Other bytes follow the compressed data, and are left out. Was the file written twice?");
    if (!file->damage.text[0])
        return;
    vec_each (warning, &profile->warnings)
        if (strstr(profile_text(profile, *warning), file->damage.text))
            return;
    profile_warn(profile, "The file %s, so whatever else it held is left out.", file->damage.text);
}

enum import_result unpack_and_read(struct source *source, unpacked_reader *read, struct profile *profile,
                                   struct error *error) {
    struct search search = {.read = read};
    enum import_result result = read_any(&search, source, profile, error);
    if (source->file->expands_too_far) {
        if (result == IMPORTED)
            profile_free(profile);
        error_set(error, "is %s that expands over %d times, which is past the limit; if it is real, unpack it first",
                  packing_of(source), EXPANSION_LIMIT);
        return IMPORT_FAILED;
    }
    if (result == IMPORTED)
        warn_of_rest(profile, source->file);
    return result;
}
