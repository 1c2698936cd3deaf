/* The numbers that the payload's writer and the viewer agree on. `make generate` copies them into the viewer. */
#pragma once

/* A column is a run of variable-length integers, seven bits to a byte, the lowest first. */
enum column_flag {
    COLUMN_WIDE = 1,  /* its values may not fit in 32 bits */
    COLUMN_DELTA = 2, /* it holds the change from the row before, with the sign in the lowest bit */
};

/* How a frame appears in a stack or a flame graph. */
enum frame_display {
    DISPLAY_FOLDED, /* a framework's or a runtime's, shown only on request */
    DISPLAY_SHOWN,
    DISPLAY_NOTE, /* not code: it says why a block has no stack, or that frames were cut */
};
