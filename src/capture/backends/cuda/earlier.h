/* How much of each GPU the process held before CUPTI was subscribed to. */
#pragma once

/* After the frameworks have listed their own. It creates no context, and does not start the driver. */
void cuda_note_earlier_memory(void);
