/* The page of `memprof diff`. It needs no script. */
#include "base/text.h"
#include "base/units.h"
#include "render/page/template.h"
#include "render/render.h"

EMBED(diff_markup, "render/viewer/diff.html");
EMBED(diff_style, "render/viewer/page.css");

static json_t *path_json(const char *path) {
    return json_stringn(path, text_printable_size(path, strlen(path)));
}

void render_diff_page(const struct diff *diff, const char *before, const char *after, struct buffer *out) {
    struct arena arena = {0};
    json_t *rows = json_array(), *remarks = json_array();
    vec_each (change, diff) {
        double share =
            change_bytes(change) ? (double)llabs(change_bytes(change)) / (double)llabs(change_bytes(diff->items)) : 0;
        json_array_append_new(
            rows, json_pack("{ss ss sI ss ss ss si ss}", "before", units_bytes(change->before_bytes).text, "after",
                            units_bytes(change->after_bytes).text, "bytes", (json_int_t)change_bytes(change), "change",
                            change_text(change, &arena), "ratio", change_ratio_text(change, &arena), "direction",
                            change_bytes(change) < 0 ? "shrank" : "grew", "percent", (int)(100 * share), "site",
                            change->site));
        if (change->stands_out)
            json_array_append_new(remarks, json_pack("{ss}", "text", diff_remark(diff, change, &arena)));
    }
    json_t *values =
        json_pack("{ss ss so so so so}", "style", diff_style, "headline", diff_headline(diff, &arena), "before",
                  path_json(before), "after", path_json(after), "rows", rows, "remarks", remarks);
    template_fill(out, diff_markup, values);
    json_decref(values);
    arena_free(&arena);
}
