#include "import/unpack/compressed.h"

#include <stdlib.h>
#include <string.h>

#include "base/numbers.h"

struct compressed {
    struct source *packed;
    const struct codec *codec;
    void *decoder;
    bool has_ended;
    size_t at, size; /* of `bytes` */
    char bytes[64 * KIB];
};

struct compressed *compressed_open(struct source *packed, const struct codec *codec) {
    struct compressed *compressed = xcalloc(1, sizeof *compressed);
    compressed->packed = packed;
    compressed->codec = codec;
    compressed->decoder = codec->create();
    return compressed;
}

void compressed_close(struct compressed *compressed) {
    compressed->codec->destroy(compressed->decoder);
    free(compressed);
}

/* Reads on if fewer than `wanted` packed bytes are at hand, and gives how many there are. */
static size_t bring_to_hand(struct compressed *compressed, size_t wanted) {
    size_t kept = compressed->size - compressed->at;
    if (kept >= wanted)
        return kept;
    memmove(compressed->bytes, compressed->bytes + compressed->at, kept);
    compressed->at = 0;
    compressed->size =
        kept + source_read(compressed->packed, compressed->bytes + kept, sizeof compressed->bytes - kept);
    return compressed->size;
}

/* Streams may follow one another, as `cat a.gz b.gz` leaves them, and zeroes may pad each. */
static void end_stream(struct compressed *compressed) {
    while (bring_to_hand(compressed, 1) && compressed->bytes[compressed->at] == 0)
        compressed->at++;
    size_t size = bring_to_hand(compressed, CODEC_MAGIC_BYTES);
    if (compressed->codec->starts(compressed->bytes + compressed->at, size)) {
        compressed->codec->destroy(compressed->decoder);
        compressed->decoder = compressed->codec->create();
        return;
    }
    if (size)
        compressed->packed->file->has_stray_bytes = true;
    compressed->has_ended = true;
}

static void end_early(struct compressed *compressed, const char *reason) {
    source_note_damage(compressed->packed, "is %s that %s", compressed->codec->description, reason);
    compressed->has_ended = true;
}

size_t compressed_pull(void *state, char *into, size_t size) {
    struct compressed *compressed = state;
    size_t got = 0;
    while (!got && !compressed->has_ended) {
        size_t packed_size = bring_to_hand(compressed, 1);
        struct codec_step step = {
            .packed = compressed->bytes + compressed->at, .packed_size = packed_size, .into = into, .room = size};
        enum codec_status status = compressed->codec->step(compressed->decoder, &step);
        compressed->at += packed_size - step.packed_size;
        got = size - step.room;
        if (status == CODEC_ENDED)
            end_stream(compressed);
        else if (status == CODEC_DAMAGED)
            end_early(compressed, "is damaged");
        else if (status == CODEC_WINDOW_TOO_LARGE)
            end_early(compressed, "needs more than the limit of 1 GiB to be unpacked");
        else if (!got && !packed_size)
            end_early(compressed, "is cut short");
    }
    return got;
}
