#include "render/page/columns.h"

#include <string.h>
#include <zlib.h>

#include "base/base64.h"
#include "base/numbers.h"

void packer_init(struct packer *packer) {
    *packer = (struct packer){.root = json_object()};
    intern(&packer->texts, "", 0);
}

uint32_t packer_text(struct packer *packer, const char *text) {
    return text && text[0] ? intern(&packer->texts, text, strlen(text)) : EMPTY_TEXT;
}

void column_close(struct packer *packer, json_t *place, struct open_column column, size_t count) {
    field_number(place, "columnStart", packer->columns.count);
    field_number(place, "count", count);
    field_number(place, "flags", column.flags);
    packer->columns.count = (size_t)(column.at - packer->columns.items);
}

/* A full ring with its kernels needs the slower level to stay under 3 MB. A smaller part gains little by it, and a far
 * larger one would take seconds. */
static int level_for(size_t bytes) {
    return bytes > 4 * MIB && bytes < 16 * MIB ? Z_DEFAULT_COMPRESSION : Z_BEST_SPEED;
}

void packer_finish(struct packer *packer, struct buffer *out) {
    json_t *texts = field_list(packer->root, "texts");
    vec_each (each, &packer->texts.all)
        list_add_text(texts, each->bytes);
    char *head = json_dumps(packer->root, JSON_COMPACT);
    if (!head)
        out_of_memory();
    struct buffer whole = {0};
    buffer_add(&whole, head, strlen(head) + 1);
    buffer_add(&whole, packer->columns.items, packer->columns.count);
    vec_free(&packer->columns);
    uLongf size = compressBound(whole.count);
    uint8_t *packed = xrealloc(NULL, size, 1);
    if (compress2(packed, &size, (const uint8_t *)whole.items, whole.count, level_for(whole.count)) != Z_OK)
        out_of_memory();
    base64_encode(out, packed, size);
    free(packed);
    free(head);
    vec_free(&whole);
    json_decref(packer->root);
    intern_free(&packer->texts);
    arena_free(&packer->arena);
}
