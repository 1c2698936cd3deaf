/* Unpacks zip and tar with libarchive. It gets none of its filters, which would escape the limit on expansion. */
#include <archive.h>
#include <archive_entry.h>
#include <locale.h>
#include <stdlib.h>

#include "base/numbers.h"
#include "base/text.h"
#include "import/unpack/archives.h"

enum { TAR_MAGIC_OFFSET = 257 };

struct unpacker {
    const char *description;
    struct source *packed;
    struct archive *archive;
    locale_t utf8;     /* NULL where the system has none */
    bool wanted_more;  /* than there were */
    bool is_encrypted; /* the present member is */
    bool has_failed;
    char bytes[64 * KIB];
};

static la_ssize_t give_bytes(struct archive *archive, void *state, const void **bytes) {
    (void)archive;
    struct unpacker *unpacker = state;
    size_t size = source_read(unpacker->packed, unpacker->bytes, sizeof unpacker->bytes);
    unpacker->wanted_more = !size;
    *bytes = unpacker->bytes;
    return (la_ssize_t)size;
}

/* The library's texts may quote names from the file, so only their printable start is shown. */
static void note_failure(struct unpacker *unpacker) {
    const char *description = unpacker->description;
    const char *reason = archive_error_string(unpacker->archive);
    if (!reason)
        reason = "it is damaged";
    if (unpacker->is_encrypted)
        source_note_damage(unpacker->packed, "is %s that is encrypted", description);
    else if (unpacker->wanted_more)
        source_note_damage(unpacker->packed, "is %s that is cut short", description);
    else
        source_note_damage(unpacker->packed, "is %s that cannot be unpacked (%.*s)", description,
                           (int)text_printable_size(reason, strlen(reason)), reason);
    unpacker->has_failed = true;
}

/* `status` is that of telling the library what to expect. */
static void *start(const char *description, struct source *packed, struct archive *archive, int status) {
    struct unpacker *unpacker = xcalloc(1, sizeof *unpacker);
    unpacker->description = description;
    unpacker->utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL);
    unpacker->packed = packed;
    unpacker->archive = archive;
    if (status != ARCHIVE_OK || archive_read_open(archive, unpacker, NULL, give_bytes, NULL) != ARCHIVE_OK)
        note_failure(unpacker);
    return unpacker;
}

static struct archive *new_archive(void) {
    struct archive *archive = archive_read_new();
    if (!archive)
        out_of_memory();
    return archive;
}

/* From start to end, with no seeking, so that it may come from a pipe. */
static void *open_zip(struct source *packed) {
    struct archive *archive = new_archive();
    return start(zip_format.description, packed, archive, archive_read_support_format_zip_streamable(archive));
}

static void *open_tar(struct source *packed) {
    struct archive *archive = new_archive();
    return start(tar_format.description, packed, archive, archive_read_support_format_tar(archive));
}

static const char *next(void *state) {
    struct unpacker *unpacker = state;
    if (unpacker->has_failed)
        return NULL;
    struct archive_entry *entry;
    /* The library converts names to the thread's locale, and ours would hold only ASCII. */
    locale_t usual = uselocale(unpacker->utf8);
    int status = archive_read_next_header(unpacker->archive, &entry);
    bool has_entry = status == ARCHIVE_OK || status == ARCHIVE_WARN;
    const char *name = has_entry ? archive_entry_pathname(entry) : NULL;
    uselocale(usual);
    unpacker->is_encrypted = has_entry && archive_entry_is_encrypted(entry);
    if (has_entry)
        return name ? name : "";
    if (status != ARCHIVE_EOF)
        note_failure(unpacker);
    return NULL;
}

static size_t pull(void *state, char *into, size_t size) {
    struct unpacker *unpacker = state;
    if (unpacker->has_failed)
        return 0;
    /* A failure loses all that the same call had unpacked, so little is asked for at a time. */
    la_ssize_t got = archive_read_data(unpacker->archive, into, LESSER(size, sizeof unpacker->bytes));
    if (got >= 0)
        return (size_t)got;
    note_failure(unpacker);
    return 0;
}

static void close_unpacker(void *state) {
    struct unpacker *unpacker = state;
    archive_read_free(unpacker->archive);
    if (unpacker->utf8)
        freelocale(unpacker->utf8);
    free(unpacker);
}

static bool is_zip(const struct source *packed) {
    return source_starts(packed, "PK\3\4", 4);
}

/* The word might stand there in a recording too, but not after the zeroes that end a header's previous field. */
static bool is_tar(const struct source *packed) {
    static const char magic[] = "\0\0\0\0ustar";
    return memcmp(packed->head + TAR_MAGIC_OFFSET - 4, magic, sizeof magic - 1) == 0;
}

const struct archive_format zip_format = {
    .description = "a zip archive",
    .when_no_recording = "is a zip archive with no recording in it, such as a model checkpoint from torch.save",
    .matches = is_zip,
    .open = open_zip,
    .next = next,
    .pull = pull,
    .close = close_unpacker,
};

const struct archive_format tar_format = {
    .description = "a tar archive",
    .when_no_recording = "is a tar archive with no recording in it",
    .matches = is_tar,
    .open = open_tar,
    .next = next,
    .pull = pull,
    .close = close_unpacker,
};
