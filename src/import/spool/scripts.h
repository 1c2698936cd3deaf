/* Turns the Python frames of a spool into what their author would recognize. */
#pragma once

#include "import/spool/spool_reader.h"

/* Fills a map from each word of a stack that is a Python frame to the stack of the frames that it stands for. */
void spool_read_scripts(struct spool_reader *reader, struct map *frames_of_word);
