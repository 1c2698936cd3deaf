#include "export/enclosure.h"

#include <stdio.h>
#include <zlib.h>

#include "base/base64.h"
#include "export/export.h"

struct enclosure enclosure_of(const struct profile *profile, size_t closing_size) {
    struct enclosure enclosure = {0};
    struct buffer snapshot = snapshot_bytes(profile);
    buffer_format(&enclosure.text, "%0*d", ENCLOSURE_CHECKSUM_DIGITS, 0);
    base64_encode(&enclosure.text, snapshot.items, snapshot.count);
    buffer_text(&enclosure.text, ".");
    vec_free(&snapshot);
    enclosure.tail_size = enclosure.text.count + closing_size;
    snprintf(enclosure.notice, sizeof enclosure.notice, ENCLOSURE_NOTICE "%zu.", enclosure.tail_size);
    return enclosure;
}

void enclosure_sum(struct enclosure *enclosure, const char *bytes, size_t size) {
    enclosure->checksum = (uint32_t)crc32_z(enclosure->checksum, (const Bytef *)bytes, size);
}

void enclosure_finish(struct enclosure *enclosure, struct buffer *rest) {
    enclosure_sum(enclosure, rest->items, rest->count);
    char digits[ENCLOSURE_CHECKSUM_DIGITS + 1];
    snprintf(digits, sizeof digits, "%08x", enclosure->checksum);
    memcpy(rest->items + rest->count - enclosure->tail_size, digits, ENCLOSURE_CHECKSUM_DIGITS);
    vec_free(&enclosure->text);
}
