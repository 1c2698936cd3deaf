/* Finds the one recording in a source, through whatever it is packed in. */
#pragma once

#include "import/import.h"
#include "import/unpack/source.h"

/* Reads a source that is packed no further. Its error continues a sentence that starts with the file's name. */
typedef enum import_result unpacked_reader(struct source *source, struct profile *profile, struct error *error);

/* The same for any source. What an archive holds beside its recording is named in a warning. */
enum import_result unpack_and_read(struct source *source, unpacked_reader *read, struct profile *profile,
                                   struct error *error);
