/* A source's bytes, a piece at a time. A large one that is packed is read and unpacked ahead, by a thread of its own.
 * The kernel reads a plain file ahead, and a thread would only add a copy. */
#pragma once

#include "import/unpack/source.h"

enum { PIECE_BYTES = 256 * 1024 };

struct piece {
    size_t size;          /* less than PIECE_BYTES only for the last */
    uint64_t file_offset; /* how far the file itself had been read by then */
};

/* Until the last piece or the closing, the source and its file are the reader's alone. A pipe is not read ahead, since
 * closing would then have to wait for its writer. */
struct pieces_reader *pieces_open(struct source *source);
void pieces_close(struct pieces_reader *reader);
/* `into` has room for PIECE_BYTES. Not to be called after the last piece. */
struct piece pieces_next(struct pieces_reader *reader, char *into);
