/* A replay for any source, however it counts its blocks. */
#pragma once

#include "analysis/replay/whatif.h"

/* As whatif_answer, but the model is given the sizes that were asked for and the moments at which frees completed, even
 * where the device's own figures count otherwise. The answer's peaks are counted as those figures are. */
struct whatif whatif_answer_as_counted(const struct profile *profile, const struct sites *sites,
                                       const struct device *device, struct whatif_question question);
