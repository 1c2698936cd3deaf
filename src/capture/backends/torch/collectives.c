#include "capture/backends/torch/collectives.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/hash.h"
#include "base/numbers.h"
#include "base/text.h"
#include "capture/backends/torch/job.h"

enum { MOST_LISTED = 30, MOST_KEYS = 16, NUMBER_BYTES = 24, MOST_DESCRIPTIONS = 8192 };

/* Kineto's names, in the order of c10::ScalarType. */
/* clang-format off */
static const char *const scalar_types[] = {
    "Byte", "Char", "Short", "Int", "Long", "Half", "Float", "Double", "ComplexHalf", "ComplexFloat", "ComplexDouble",
    "Bool", "QInt8", "QUInt8", "QInt32", "BFloat16", "QUInt4x2", "QUInt2x4", "Bits1x8", "Bits2x4", "Bits4x2", "Bits8",
    "Bits16", "Float8_e5m2", "Float8_e4m3fn", "Float8_e5m2fnuz", "Float8_e4m3fnuz", "UInt16", "UInt32", "UInt64",
    "UInt1", "UInt2", "UInt3", "UInt4", "UInt5", "UInt6", "UInt7", "Int1", "Int2", "Int3", "Int4", "Int5", "Int6",
    "Int7", "Float8_e8m0fnu", "Float4_e2m1fn_x2"};
/* clang-format on */

bool collectives_are_wanted(void) {
    return recorder_is_recording() && job_wants_facts();
}

void collectives_copy_name(char name[COLLECTIVE_NAME_BYTES], const struct cxx_string *string) {
    size_t size = LESSER(string->size, (size_t)COLLECTIVE_NAME_BYTES - 1);
    memcpy(name, string->text, size);
    name[size] = '\0';
}

/* Of a long list, Kineto writes the first few items and the last. So `first` need hold only MOST_LISTED. */
static void write_list(char list[COLLECTIVE_LIST_BYTES], const int64_t *first, size_t count, int64_t last) {
    _Static_assert(COLLECTIVE_LIST_BYTES >= MOST_LISTED * sizeof "-9223372036854775808, " + sizeof "[..., ]", "fits");
    size_t shown = count > MOST_LISTED ? MOST_LISTED - 1 : count;
    int used = snprintf(list, COLLECTIVE_LIST_BYTES, "[");
    for (size_t i = 0; i < shown; i++)
        used += snprintf(list + used, (size_t)(COLLECTIVE_LIST_BYTES - used), "%s%" PRId64, i ? ", " : "", first[i]);
    if (shown < count)
        used += snprintf(list + used, (size_t)(COLLECTIVE_LIST_BYTES - used), ", ..., %" PRId64, last);
    snprintf(list + used, (size_t)(COLLECTIVE_LIST_BYTES - used), "]");
}

void collectives_copy_splits(char list[COLLECTIVE_LIST_BYTES], const struct cxx_vector *sizes) {
    if (!sizes || sizes->begin == sizes->end) {
        write_list(list, NULL, 0, 0);
        return;
    }
    const int64_t *begin = sizes->begin, *end = sizes->end;
    write_list(list, begin, (size_t)(end - begin), end[-1]);
}

struct pairs {
    const char *texts[2 * MOST_KEYS + 1];
    char numbers[MOST_KEYS][NUMBER_BYTES];
    char ranks[COLLECTIVE_LIST_BYTES];
    size_t count;
};

static void add_text(struct pairs *pairs, const char *key, const char *value) {
    if (!*value)
        return;
    pairs->texts[2 * pairs->count] = key;
    pairs->texts[2 * pairs->count + 1] = value;
    pairs->count++;
}

static void add_number(struct pairs *pairs, const char *key, int64_t value) {
    if (value < 0)
        return;
    char *text = pairs->numbers[pairs->count];
    snprintf(text, NUMBER_BYTES, "%" PRId64, value);
    add_text(pairs, key, text);
}

static int64_t rank_in_job(const struct collective *collective, int rank) {
    return collective->first_rank + (int64_t)rank * collective->rank_stride;
}

static void add_ranks(struct pairs *pairs, const struct collective *collective) {
    add_number(pairs, "Global rank start", collective->first_rank);
    if (collective->rank_stride <= 0 || collective->group_size <= 0)
        return;
    add_number(pairs, "Global rank stride", collective->rank_stride);
    int64_t first[MOST_LISTED];
    for (int rank = 0; rank < MOST_LISTED; rank++)
        first[rank] = rank_in_job(collective, rank);
    write_list(pairs->ranks, first, (size_t)collective->group_size,
               rank_in_job(collective, collective->group_size - 1));
    add_text(pairs, "Process Group Ranks", pairs->ranks);

    if (collective->peer < 0 || collective->peer >= collective->group_size)
        return;
    if (text_is(collective->name, "send"))
        add_number(pairs, "Dst Rank", rank_in_job(collective, collective->peer));
    else if (text_is(collective->name, "recv"))
        add_number(pairs, "Src Rank", rank_in_job(collective, collective->peer));
}

/* The recorder keeps each text for good, and a mixture of experts has new sizes in every call. So we remember the
 * hashes of the descriptions that it has been given, and give it only so many. */
static bool has_room_for(const struct pairs *pairs) {
    static _Atomic uint64_t known[2 * MOST_DESCRIPTIONS];
    static atomic_uint known_count;
    uint64_t hash = 0;
    for (size_t i = 0; i < pairs->count; i++) {
        const char *value = pairs->texts[2 * i + 1];
        uint64_t both[] = {hash, hash_bytes(value, strlen(value))};
        hash = hash_bytes(both, sizeof both);
    }
    for (size_t at = hash % COUNT_OF(known);; at = (at + 1) % COUNT_OF(known)) {
        uint64_t found = known[at];
        if (!found && known_count >= MOST_DESCRIPTIONS)
            return false;
        if (!found && atomic_compare_exchange_strong(&known[at], &found, hash)) {
            known_count++;
            return true;
        }
        if (found == hash)
            return true;
    }
}

/* What a job's collectives share comes first, since the recorder keeps a common start of two lists only once. */
void collectives_record(const struct collective *collective) {
    KEEP_ERRNO;
    uint64_t end_ns = clock_now_ns();
    struct pairs pairs = {0};
    add_text(&pairs, "Process Group Name", collective->group_name);
    add_text(&pairs, "Process Group Description", collective->group_description);
    add_number(&pairs, "Group size", collective->group_size);
    add_ranks(&pairs, collective);
    add_number(&pairs, "Rank", collective->rank);
    add_text(&pairs, "Collective name", collective->name);
    if (collective->scalar_type >= 0 && (size_t)collective->scalar_type < COUNT_OF(scalar_types))
        add_text(&pairs, "dtype", scalar_types[collective->scalar_type]);
    size_t count_without_sizes = pairs.count;
    add_number(&pairs, "In msg nelems", collective->in_elements);
    add_number(&pairs, "Out msg nelems", collective->out_elements);
    add_text(&pairs, "In split size", collective->in_splits);
    add_text(&pairs, "Out split size", collective->out_splits);
    if (!has_room_for(&pairs)) {
        pairs.texts[2 * count_without_sizes] = NULL;
        recorder_note("Some collectives have no sizes: only the first %d different ones are kept.", MOST_DESCRIPTIONS);
    }
    recorder_activity(&(struct activity){.kind = SPAN_OPERATOR,
                                         .name = "record_param_comms",
                                         .start_ns = collective->start_ns,
                                         .end_ns = end_ns,
                                         .metadata = pairs.texts});
}
