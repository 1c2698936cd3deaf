/* A file's bytes, a piece at a time and gunzipped if need be. A large file is read ahead, by a thread of its own. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { PIECE_BYTES = 256 * 1024 };

struct piece {
    size_t size;          /* less than PIECE_BYTES only for the last */
    uint64_t file_offset; /* of its end, before gunzipping */
    bool was_gzipped;
    int zlib_status, system_error; /* why the last one is the last */
};

/* Takes over the descriptor. A pipe is not read ahead, since closing would then have to wait for its writer. */
struct pieces_reader *pieces_open(int descriptor, bool is_pipe);
void pieces_close(struct pieces_reader *reader);
/* `into` has room for PIECE_BYTES. Not to be called after the last piece. */
struct piece pieces_next(struct pieces_reader *reader, char *into);
