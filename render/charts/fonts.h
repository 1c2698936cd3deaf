/* The typeface of the charts. */
#pragma once

#include <cairo.h>
#include <stdbool.h>

/* Chooses the font that was installed with the command, for machines that have none; else the system's sans-serif. */
void fonts_select(cairo_t *cairo, bool is_bold);
