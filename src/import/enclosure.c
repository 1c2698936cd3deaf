/* Reads one of memprof's own exports. Whether the snapshot in it may be used is known only at its end, and a pipe
 * cannot be read twice. So it is read as any file of its format would be, while its bytes are summed. */
#include "format/enclosure.h"

#include <zlib.h>

#include "base/base64.h"
#include "base/numbers.h"
#include "import/readers.h"

struct watch {
    size_t tail_size;
    uint32_t checksum;    /* of all before `latest` */
    struct buffer latest; /* it may be the tail, or hold it */
};

static const char *find_notice(const struct input *input) {
    size_t reach = LESSER(input_size(input), ENCLOSURE_NOTICE_REACH + strlen(ENCLOSURE_NOTICE));
    return memmem(input->at, reach, ENCLOSURE_NOTICE, strlen(ENCLOSURE_NOTICE));
}

bool enclosure_matches(const struct input *input) {
    return find_notice(input) != NULL;
}

/* There must be at least the tail. */
static void sum_all_but_tail(struct watch *watch) {
    struct buffer *latest = &watch->latest;
    size_t size = latest->count - watch->tail_size;
    watch->checksum = (uint32_t)crc32_z(watch->checksum, (const Bytef *)latest->items, size);
    memmove(latest->items, latest->items + size, watch->tail_size);
    latest->count = watch->tail_size;
}

static void see_bytes(void *state, const char *bytes, size_t size) {
    struct watch *watch = state;
    buffer_add(&watch->latest, bytes, size);
    /* Waiting for twice the tail keeps the cost of moving it linear. */
    if (watch->latest.count / 2 > watch->tail_size)
        sum_all_but_tail(watch);
}

/* False if the export was changed, and then there is no profile to free. */
static bool read_tail(struct watch *watch, struct profile *profile) {
    if (watch->tail_size <= ENCLOSURE_CHECKSUM_DIGITS || watch->latest.count < watch->tail_size)
        return false;
    sum_all_but_tail(watch);
    char digits[ENCLOSURE_CHECKSUM_DIGITS + 1] = {0};
    memcpy(digits, watch->latest.items, ENCLOSURE_CHECKSUM_DIGITS);
    memset(watch->latest.items, '0', ENCLOSURE_CHECKSUM_DIGITS);
    if (strtoul(digits, NULL, 16) != crc32_z(watch->checksum, (const Bytef *)watch->latest.items, watch->tail_size))
        return false;
    struct buffer snapshot = {0};
    base64_decode(&snapshot, watch->latest.items + ENCLOSURE_CHECKSUM_DIGITS,
                  watch->tail_size - ENCLOSURE_CHECKSUM_DIGITS);
    profile_init(profile);
    struct error ignored;
    bool is_read = snapshot_read_bytes(buffer_string(&snapshot), snapshot.count, profile, &ignored);
    vec_free(&snapshot);
    if (!is_read)
        profile_free(profile);
    return is_read;
}

bool enclosure_read(struct input *input, format_reader *read, const char *source, struct profile *profile,
                    struct error *error) {
    struct watch watch = {.tail_size = strtoull(find_notice(input) + strlen(ENCLOSURE_NOTICE), NULL, 10)};
    see_bytes(&watch, input->at, input_size(input));
    input->watcher = see_bytes;
    input->watcher_state = &watch;
    bool is_read = read(input, profile, error);
    input_pass_rest(input);
    input->watcher = NULL;
    input->watcher_state = NULL;

    struct profile enclosed;
    if (!input->damage.text[0] && read_tail(&watch, &enclosed)) {
        profile_free(profile);
        *profile = enclosed;
        profile->encloses_recording = profile_is_recording(profile);
        profile->source = profile_add_text(profile, source);
        profile->is_export = true;
        is_read = true;
    } else if (is_read) {
        profile_warn(profile, "This export was changed after memprof wrote it, so only its timeline is read. Its "
                              "figures and sites may differ from those of the run.");
    }
    vec_free(&watch.latest);
    return is_read;
}
