/* The page of `memprof diff`. It needs no script. */
#include "base/text.h"
#include "base/units.h"
#include "render/page/template.h"
#include "render/render.h"
#include "report/changes.h"
#include "report/fields.h"

EMBED(diff_markup, "render/viewer/diff.html");
EMBED(diff_style, "render/viewer/page.css");

static json_t *path_json(const char *path) {
    return json_stringn(path, text_printable_size(path, strlen(path)));
}

static void put_change(json_t *row, const struct change *change, const struct change *largest, struct arena *arena) {
    int64_t bytes = change_bytes(change);
    double share = bytes ? (double)llabs(bytes) / (double)llabs(change_bytes(largest)) : 0;
    field_text(row, "site", change->site);
    field_text(row, "before", units_bytes(change->before_bytes).text);
    field_text(row, "after", units_bytes(change->after_bytes).text);
    field_signed(row, "bytes", bytes);
    field_text(row, "change", change_text(change, arena));
    field_text(row, "ratio", change_ratio_text(change, arena));
    field_text(row, "direction", bytes < 0 ? "shrank" : "grew");
    field_number(row, "percent", (uint64_t)(100 * share));
}

void render_diff_page(const struct diff *diff, const char *before, const char *after, struct buffer *out) {
    struct arena arena = {0};
    json_t *values = json_object();
    field_text(values, "style", diff_style);
    field_text(values, "headline", diff_headline(diff, &arena));
    field_put(values, "before", path_json(before));
    field_put(values, "after", path_json(after));
    json_t *rows = field_list(values, "rows"), *remarks = field_list(values, "remarks");
    vec_each (change, diff) {
        put_change(list_add_object(rows), change, &diff->items[0], &arena);
        if (change->stands_out)
            field_text(list_add_object(remarks), "text", diff_remark(diff, change, &arena));
    }
    template_fill(out, diff_markup, values);
    json_decref(values);
    arena_free(&arena);
}
