/* libarchive has filters for these too. But it does not check gzip's checksum, sets no limit on a dictionary, and at a
 * cut or at stray bytes loses what it had last unpacked. */
#include "import/unpack/codecs.h"

#include <bzlib.h>
#include <lzma.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>
#include <zstd.h>
#include <zstd_errors.h>

#include "base/memory.h"
#include "base/numbers.h"

#define STARTS(bytes, size, magic) ((size) >= sizeof(magic) - 1 && memcmp(bytes, magic, sizeof(magic) - 1) == 0)

static bool gzip_starts(const char *bytes, size_t size) {
    return STARTS(bytes, size, "\x1f\x8b");
}

static void *gzip_create(void) {
    enum { WITH_GZIP_HEADER = 16 };
    z_stream *stream = xcalloc(1, sizeof *stream);
    if (inflateInit2(stream, MAX_WBITS + WITH_GZIP_HEADER) != Z_OK)
        out_of_memory();
    return stream;
}

static enum codec_status gzip_step(void *decoder, struct codec_step *step) {
    z_stream *stream = decoder;
    stream->next_in = (Bytef *)step->packed;
    stream->avail_in = (uInt)step->packed_size;
    stream->next_out = (Bytef *)step->into;
    stream->avail_out = (uInt)step->room;
    int status = inflate(stream, Z_NO_FLUSH);
    step->packed_size = stream->avail_in;
    step->room = stream->avail_out;
    if (status == Z_STREAM_END)
        return CODEC_ENDED;
    return status == Z_OK || status == Z_BUF_ERROR ? CODEC_GOES_ON : CODEC_DAMAGED;
}

static void gzip_destroy(void *decoder) {
    inflateEnd(decoder);
    free(decoder);
}

/* There are also sixteen kinds of frame that are to be skipped. The files of pzstd start with one. */
static bool zstd_starts(const char *bytes, size_t size) {
    bool is_skippable = size && (bytes[0] & 0xf0) == 0x50 && STARTS(bytes + 1, size - 1, "\x2a\x4d\x18");
    return is_skippable || STARTS(bytes, size, "\x28\xb5\x2f\xfd");
}

static void *zstd_create(void) {
    ZSTD_DCtx *context = ZSTD_createDCtx();
    if (!context)
        out_of_memory();
    ZSTD_DCtx_setParameter(context, ZSTD_d_windowLogMax, CODEC_MOST_WINDOW_BITS);
    return context;
}

static enum codec_status zstd_step(void *decoder, struct codec_step *step) {
    ZSTD_inBuffer in = {.src = step->packed, .size = step->packed_size};
    ZSTD_outBuffer out = {.dst = step->into, .size = step->room};
    size_t status = ZSTD_decompressStream(decoder, &out, &in);
    step->packed_size -= in.pos;
    step->room -= out.pos;
    if (ZSTD_getErrorCode(status) == ZSTD_error_memory_allocation)
        out_of_memory();
    if (ZSTD_getErrorCode(status) == ZSTD_error_frameParameter_windowTooLarge)
        return CODEC_WINDOW_TOO_LARGE;
    if (ZSTD_isError(status))
        return CODEC_DAMAGED;
    return status == 0 ? CODEC_ENDED : CODEC_GOES_ON;
}

static void zstd_destroy(void *decoder) {
    ZSTD_freeDCtx(decoder);
}

static bool xz_starts(const char *bytes, size_t size) {
    return STARTS(bytes, size, "\3757zXZ\0");
}

static void *xz_create(void) {
    lzma_stream *stream = xcalloc(1, sizeof *stream);
    /* The limit counts the decoder's own state too. */
    if (lzma_stream_decoder(stream, (UINT64_C(1) << CODEC_MOST_WINDOW_BITS) + MIB, 0) != LZMA_OK)
        out_of_memory();
    return stream;
}

static enum codec_status xz_step(void *decoder, struct codec_step *step) {
    lzma_stream *stream = decoder;
    stream->next_in = (const uint8_t *)step->packed;
    stream->avail_in = step->packed_size;
    stream->next_out = (uint8_t *)step->into;
    stream->avail_out = step->room;
    lzma_ret status = lzma_code(stream, LZMA_RUN);
    step->packed_size = stream->avail_in;
    step->room = stream->avail_out;
    if (status == LZMA_MEM_ERROR)
        out_of_memory();
    if (status == LZMA_MEMLIMIT_ERROR)
        return CODEC_WINDOW_TOO_LARGE;
    if (status == LZMA_STREAM_END)
        return CODEC_ENDED;
    return status == LZMA_OK || status == LZMA_BUF_ERROR ? CODEC_GOES_ON : CODEC_DAMAGED;
}

static void xz_destroy(void *decoder) {
    lzma_end(decoder);
    free(decoder);
}

static bool bzip2_starts(const char *bytes, size_t size) {
    return STARTS(bytes, size, "BZh");
}

static void *bzip2_create(void) {
    bz_stream *stream = xcalloc(1, sizeof *stream);
    if (BZ2_bzDecompressInit(stream, 0, 0) != BZ_OK)
        out_of_memory();
    return stream;
}

static enum codec_status bzip2_step(void *decoder, struct codec_step *step) {
    bz_stream *stream = decoder;
    stream->next_in = step->packed;
    stream->avail_in = (unsigned)step->packed_size;
    stream->next_out = step->into;
    stream->avail_out = (unsigned)step->room;
    int status = BZ2_bzDecompress(stream);
    step->packed_size = stream->avail_in;
    step->room = stream->avail_out;
    if (status == BZ_STREAM_END)
        return CODEC_ENDED;
    return status == BZ_OK ? CODEC_GOES_ON : CODEC_DAMAGED;
}

static void bzip2_destroy(void *decoder) {
    BZ2_bzDecompressEnd(decoder);
    free(decoder);
}

static const struct codec codecs[] = {
    {"a gzip file", gzip_starts, gzip_create, gzip_step, gzip_destroy},
    {"a zstd file", zstd_starts, zstd_create, zstd_step, zstd_destroy},
    {"an xz file", xz_starts, xz_create, xz_step, xz_destroy},
    {"a bzip2 file", bzip2_starts, bzip2_create, bzip2_step, bzip2_destroy},
};

const struct codec *codec_of(const char *bytes, size_t size) {
    for (size_t i = 0; i < COUNT_OF(codecs); i++)
        if (codecs[i].starts(bytes, size))
            return &codecs[i];
    return NULL;
}
