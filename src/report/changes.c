#include "report/changes.h"

#include "base/units.h"
#include "report/fields.h"

const char *change_text(const struct change *change, struct arena *arena) {
    int64_t bytes = change_bytes(change);
    const char *sign = "";
    if (bytes)
        sign = bytes < 0 ? "-" : "+";
    return arena_format(arena, "%s%s", sign, units_bytes((uint64_t)llabs(bytes)).text);
}

const char *change_ratio_text(const struct change *change, struct arena *arena) {
    if (!change->before_bytes)
        return "new";
    if (!change->after_bytes)
        return "gone";
    return arena_format(arena, "%.2fx", change_ratio(change));
}

const char *diff_headline(const struct diff *diff, struct arena *arena) {
    struct change whole = {.before_bytes = diff->before.peak_bytes, .after_bytes = diff->after.peak_bytes};
    /* A file with no history does not tell its peak. */
    const char *what = diff->before.lacks_history || diff->after.lacks_history ? "The memory in use" : "The peak";
    if (!change_bytes(&whole))
        return arena_format(arena, "%s is %s in both", what, units_bytes(whole.after_bytes).text);
    return arena_format(arena, "%s went from %s to %s: %s (%s)", what, units_bytes(whole.before_bytes).text,
                        units_bytes(whole.after_bytes).text, change_text(&whole, arena),
                        change_ratio_text(&whole, arena));
}

const char *diff_remark(const struct diff *diff, const struct change *change, struct arena *arena) {
    return arena_format(arena, "%s grew %.1f times, where the typical site that changed grew %.1f times.", change->site,
                        change_ratio(change), diff->typical_ratio);
}

static void print_change(struct terminal *terminal, const struct change *change, struct arena *arena) {
    enum style style = STYLE_PLAIN;
    if (change_bytes(change))
        style = change_bytes(change) > 0 ? STYLE_BAD : STYLE_GOOD;
    terminal_styled(terminal, style, "%11s", change_text(change, arena));
    terminal_print(terminal, " %7s %11s %11s  %s\n", change_ratio_text(change, arena),
                   units_bytes(change->before_bytes).text, units_bytes(change->after_bytes).text, change->site);
}

static void print_heading(struct terminal *terminal, const char *kind) {
    terminal_styled(terminal, STYLE_FAINT, "%11s %7s %11s %11s  %s\n", "change", "ratio", "before", "after", kind);
}

/* Only those that changed, since the sites below add up to the whole. */
static void print_parts(struct terminal *terminal, const char *kind, struct part_changes parts, size_t most,
                        struct arena *arena) {
    if (!parts.count || !change_bytes(&parts.items[0]))
        return;
    print_heading(terminal, kind);
    for (size_t i = 0; i < parts.count && i < most && change_bytes(&parts.items[i]); i++)
        print_change(terminal, &parts.items[i], arena);
    terminal_print(terminal, "\n");
}

static void print_diff(struct terminal *terminal, const struct diff *diff, size_t most_sites, struct arena *arena) {
    terminal_styled(terminal, STYLE_STRONG, "%s\n\n", diff_headline(diff, arena));
    print_parts(terminal, "role", diff->categories, most_sites, arena);
    print_parts(terminal, "module", diff->modules, most_sites, arena);
    print_heading(terminal, "site");
    for (size_t i = 0; i < diff->count && i < most_sites; i++)
        print_change(terminal, &diff->items[i], arena);
    if (diff->count > most_sites) {
        struct change rest = {.site = arena_format(arena, "%zu more sites", diff->count - most_sites)};
        for (size_t i = most_sites; i < diff->count; i++) {
            rest.before_bytes += diff->items[i].before_bytes;
            rest.after_bytes += diff->items[i].after_bytes;
        }
        print_change(terminal, &rest, arena);
    }
    terminal_print(terminal, "\n");
    vec_each (change, diff)
        if (change->stands_out)
            terminal_print(terminal, "%s\n", diff_remark(diff, change, arena));
}

void diffs_print(struct terminal *terminal, struct diffs diffs, size_t most_sites) {
    struct arena arena = {0};
    vec_each (diff, &diffs) {
        if (diff > diffs.items)
            terminal_print(terminal, "\n");
        if (diffs.count > 1)
            terminal_styled(terminal, STYLE_STRONG, "%s: ", device_label(diff->after.kind, diff->after.index).text);
        print_diff(terminal, diff, most_sites, &arena);
    }
    arena_free(&arena);
}

static void put_change(json_t *object, const char *key, const struct change *change) {
    field_text(object, key, change->site);
    field_number(object, "before_bytes", change->before_bytes);
    field_number(object, "after_bytes", change->after_bytes);
    field_signed(object, "bytes_delta", change_bytes(change));
    field_put(object, "ratio", change->before_bytes ? json_real(change_ratio(change)) : json_null());
}

static void put_parts(json_t *list, struct part_changes parts) {
    vec_each (change, &parts)
        put_change(list_add_object(list), "name", change);
}

static void put_peaks(json_t *object, const struct footprint *footprint) {
    field_number(object, "peak_bytes", footprint->peak_bytes);
    field_number_if(object, "peak_reserved_bytes", !footprint->lacks_reserved, footprint->peak_reserved_bytes);
}

static void put_diff(json_t *object, const struct diff *diff) {
    const struct footprint *before = &diff->before, *after = &diff->after;
    field_text(object, "kind", device_kind_name(after->kind));
    field_signed(object, "index", after->index);
    put_peaks(field_object(object, "before"), before);
    put_peaks(field_object(object, "after"), after);
    field_signed(object, "peak_bytes_delta", (int64_t)(after->peak_bytes - before->peak_bytes));
    if (before->lacks_reserved || after->lacks_reserved)
        field_put(object, "peak_reserved_bytes_delta", json_null());
    else
        field_signed(object, "peak_reserved_bytes_delta",
                     (int64_t)(after->peak_reserved_bytes - before->peak_reserved_bytes));
    field_put(object, "typical_ratio", diff->typical_ratio > 0 ? json_real(diff->typical_ratio) : json_null());
    json_t *sites = field_list(object, "sites");
    vec_each (change, diff) {
        json_t *site = list_add_object(sites);
        put_change(site, "site", change);
        field_truth(site, "stands_out", change->stands_out);
    }
    put_parts(field_list(object, "categories"), diff->categories);
    put_parts(field_list(object, "modules"), diff->modules);
}

json_t *diffs_json(struct diffs diffs) {
    json_t *document = document_new();
    json_t *devices = field_list(document, "devices");
    vec_each (diff, &diffs)
        put_diff(list_add_object(devices), diff);
    return document;
}
