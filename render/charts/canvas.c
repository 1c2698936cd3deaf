#include "render/charts/canvas.h"

#include <cairo-pdf.h>
#include <cairo-svg.h>
#include <string.h>

#include "base/numbers.h"
#include "render/charts/fonts.h"

enum { PIXELS_PER_POINT = 2, MAX_TEXT_BYTES = 600 };

bool picture_format_of_name(const char *name, enum picture_format *format) {
    static const char *const extensions[] = {[PICTURE_SVG] = ".svg", [PICTURE_PNG] = ".png", [PICTURE_PDF] = ".pdf"};
    const char *dot = strrchr(name, '.');
    for (*format = 0; dot && *format < COUNT_OF(extensions); ++*format)
        if (strcasecmp(dot, extensions[*format]) == 0)
            return true;
    return false;
}

static cairo_status_t collect(void *buffer, const unsigned char *bytes, unsigned size) {
    buffer_add(buffer, bytes, size);
    return CAIRO_STATUS_SUCCESS;
}

void canvas_open(struct canvas *canvas, enum picture_format format, double width, double height, struct buffer *bytes) {
    *canvas = (struct canvas){.format = format, .bytes = bytes, .start = bytes->count};
    cairo_surface_t *surface;
    if (format == PICTURE_PNG) {
        surface = cairo_image_surface_create(CAIRO_FORMAT_RGB24, (int)width * PIXELS_PER_POINT,
                                             (int)height * PIXELS_PER_POINT);
        cairo_surface_set_device_scale(surface, PIXELS_PER_POINT, PIXELS_PER_POINT);
    } else if (format == PICTURE_SVG) {
        surface = cairo_svg_surface_create_for_stream(collect, bytes, width, height);
    } else {
        surface = cairo_pdf_surface_create_for_stream(collect, bytes, width, height);
    }
    canvas->cairo = cairo_create(surface);
    cairo_surface_destroy(surface);
    cairo_font_options_t *options = cairo_font_options_create();
    cairo_font_options_set_hint_metrics(options, CAIRO_HINT_METRICS_OFF);
    cairo_font_options_set_antialias(options, CAIRO_ANTIALIAS_GRAY);
    cairo_set_font_options(canvas->cairo, options);
    cairo_font_options_destroy(options);
    canvas_box(canvas, 0, 0, width, height, 0xffffff);
}

/* Cairo draws text as outlines, which look the same everywhere but cannot be searched or read aloud. */
static void describe_svg(const struct canvas *canvas, const char *title, const char *description) {
    char *svg = strstr(buffer_string(canvas->bytes) + canvas->start, "<svg");
    char *tag_end = svg ? strchr(svg, '>') : NULL;
    if (!tag_end)
        return;
    char *content = tag_end + 1;
    char *rest = xstrdup(content);
    canvas->bytes->count = (size_t)(content - canvas->bytes->items);
    buffer_text(canvas->bytes, "\n<title>");
    buffer_markup(canvas->bytes, title);
    buffer_text(canvas->bytes, "</title>\n<desc>");
    buffer_markup(canvas->bytes, description);
    buffer_text(canvas->bytes, "</desc>");
    buffer_text(canvas->bytes, rest);
    free(rest);
}

bool canvas_close(struct canvas *canvas, const char *title, const char *description, struct error *error) {
    cairo_surface_t *surface = cairo_get_target(canvas->cairo);
    cairo_status_t status = cairo_status(canvas->cairo);
    if (!status && canvas->format == PICTURE_PNG)
        status = cairo_surface_write_to_png_stream(surface, collect, canvas->bytes);
    cairo_surface_finish(surface);
    if (!status)
        status = cairo_surface_status(surface);
    cairo_destroy(canvas->cairo);
    if (status)
        return fail(error, "cannot draw the chart: %s", cairo_status_to_string(status));
    if (canvas->format == PICTURE_SVG)
        describe_svg(canvas, title, description);
    return true;
}

void canvas_color(const struct canvas *canvas, uint32_t color) {
    cairo_set_source_rgb(canvas->cairo, (color >> 16) / 255.0, ((color >> 8) & 0xff) / 255.0, (color & 0xff) / 255.0);
}

void canvas_box(const struct canvas *canvas, double x, double y, double width, double height, uint32_t color) {
    canvas_color(canvas, color);
    cairo_rectangle(canvas->cairo, x, y, width, height);
    cairo_fill(canvas->cairo);
}

void canvas_line(const struct canvas *canvas, double x0, double y0, double x1, double y1, double width,
                 uint32_t color) {
    canvas_color(canvas, color);
    cairo_set_line_width(canvas->cairo, width);
    cairo_move_to(canvas->cairo, x0, y0);
    cairo_line_to(canvas->cairo, x1, y1);
    cairo_stroke(canvas->cairo);
}

static double width_of(const struct canvas *canvas, const char *text) {
    cairo_text_extents_t extents;
    cairo_text_extents(canvas->cairo, text, &extents);
    return extents.x_advance;
}

static bool is_inside_character(char byte) {
    return (byte & 0xc0) == 0x80;
}

/* About `kept` bytes of `text`, from its two ends. */
static void shorten(struct buffer *shown, const char *text, size_t length, size_t kept) {
    size_t head = (kept + 1) / 2, tail = length - kept / 2;
    while (head && is_inside_character(text[head]))
        head--;
    while (is_inside_character(text[tail]))
        tail++;
    shown->count = 0;
    buffer_format(shown, "%.*s…%s", (int)head, text, text + tail);
}

double canvas_text(const struct canvas *canvas, double x, double y, struct text_style style, const char *text) {
    fonts_select(canvas->cairo, style.bold);
    cairo_set_font_size(canvas->cairo, style.size);
    struct buffer shown = {0};
    size_t length = strlen(text), kept = LESSER(length, MAX_TEXT_BYTES);
    if (kept < length)
        shorten(&shown, text, length, kept);
    else
        buffer_text(&shown, text);
    double width = width_of(canvas, buffer_string(&shown));
    while (style.room > 0 && width > style.room && kept) {
        kept = LESSER(kept - 1, (size_t)((double)kept * style.room / width));
        shorten(&shown, text, length, kept);
        width = width_of(canvas, buffer_string(&shown));
    }
    canvas_color(canvas, style.color);
    if (style.align == ALIGN_CENTER)
        x -= width / 2;
    else if (style.align == ALIGN_RIGHT)
        x -= width;
    cairo_move_to(canvas->cairo, x, y);
    /* Two letters and an ellipsis say nothing, so they are left out. */
    if (kept > 2 || kept == length)
        cairo_show_text(canvas->cairo, buffer_string(&shown));
    cairo_new_path(canvas->cairo);
    vec_free(&shown);
    return width;
}
