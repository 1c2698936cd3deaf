/* Turns the Python frames of a spool into what their author would recognize. */
#pragma once

#include "import/spool/spool_reader.h"

/* The frames that each of a spool's Python frames stands for. They are no whole stacks, so the profile does not get
 * them as such. */
struct script_frames {
    struct map by_word; /* a stack's word -> its place in `lists`, + 1 */
    struct intern_table lists;
};

void script_frames_read(struct script_frames *frames, struct spool_reader *reader);
/* Innermost first. Empty for a word that the spool does not name. */
struct id_list script_frames_of(const struct script_frames *frames, uint64_t word);
void script_frames_free(struct script_frames *frames);
