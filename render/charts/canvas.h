/* A picture being drawn with cairo, in points. */
#pragma once

#include <cairo.h>

#include "base/buffer.h"
#include "base/error.h"

enum picture_format { PICTURE_SVG, PICTURE_PNG, PICTURE_PDF };

/* By its extension. False for any other name. */
bool picture_format_of_name(const char *name, enum picture_format *format);

struct canvas {
    cairo_t *cairo;
    enum picture_format format;
    struct buffer *bytes;
    size_t start;
};

/* The picture is added to `bytes`, and is complete once the canvas is closed. */
void canvas_open(struct canvas *canvas, enum picture_format format, double width, double height, struct buffer *bytes);
/* `description` is the picture's text for search and screen readers, where the format has a place for it. */
bool canvas_close(struct canvas *canvas, const char *title, const char *description, struct error *error);

/* Colours are 0xRRGGBB. */
void canvas_color(const struct canvas *canvas, uint32_t color);
void canvas_box(const struct canvas *canvas, double x, double y, double width, double height, uint32_t color);
void canvas_line(const struct canvas *canvas, double x0, double y0, double x1, double y1, double width, uint32_t color);

enum text_align { ALIGN_LEFT, ALIGN_CENTER, ALIGN_RIGHT };

struct text_style {
    double size;
    uint32_t color;
    enum text_align align;
    bool bold;
    double room; /* longer text loses its middle; 0 means no limit */
};

/* `y` is the baseline. Gives the width drawn. */
double canvas_text(const struct canvas *canvas, double x, double y, struct text_style style, const char *text);
