/* Unpacks a source that is compressed. */
#pragma once

#include "import/unpack/codecs.h"
#include "import/unpack/source.h"

/* What it gives is the state for compressed_pull, and must be closed. */
struct compressed *compressed_open(struct source *packed, const struct codec *codec);
source_puller compressed_pull;
void compressed_close(struct compressed *compressed);
