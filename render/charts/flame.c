/* The flame graph of live memory: callers above, and each frame as wide as the bytes beneath it. */
#include "analysis/usage/peak.h"
#include "base/numbers.h"
#include "base/units.h"
#include "render/charts/legend.h"
#include "render/charts/palette.h"

enum { WIDTH = 920, MARGIN = 16, TOP = 58, ROW_HEIGHT = 16, MAX_DEPTH = 60, MIXED = MAX_BANDS };

struct node {
    const char *label;
    uint64_t bytes;
    uint32_t parent, depth, band;
    double x, next_x; /* its left edge, and its next child's */
};

struct flame {
    VEC(struct node) nodes;
    struct map children; /* a hash of the parent and the label -> node */
    uint32_t deepest;
    struct arena arena;
};

/* Finds or adds. Node 0 is the root, which is nobody's child. */
static uint32_t child_of(struct flame *flame, uint32_t parent, const char *label, uint32_t band) {
    uint64_t key = hash_step(parent, hash_bytes(label, strlen(label)));
    uint64_t known = map_get(&flame->children, key);
    if (known)
        return (uint32_t)known;
    struct node node = {.label = label, .parent = parent, .depth = flame->nodes.items[parent].depth + 1, .band = band};
    vec_push(&flame->nodes, node);
    map_put(&flame->children, key, flame->nodes.count - 1);
    flame->deepest = GREATER(flame->deepest, node.depth);
    return (uint32_t)(flame->nodes.count - 1);
}

static uint32_t add_to(struct flame *flame, uint32_t parent, const char *label, uint64_t bytes, uint32_t band) {
    uint32_t child = child_of(flame, parent, label, band);
    struct node *node = &flame->nodes.items[child];
    node->bytes += bytes;
    if (node->band != band)
        node->band = MIXED;
    return child;
}

static void add_share(struct flame *flame, const struct view *view, const struct band_share *share) {
    const struct profile *profile = view->profile;
    site_id site = view->sites->of_stack[share->stack];
    struct id_list stack = profile_stack(profile, profile_stack_is_known(profile, share->stack) ? share->stack : 0);
    uint32_t node = 0;
    flame->nodes.items[0].bytes += share->bytes;
    for (size_t i = stack.count; i > 0 && flame->nodes.items[node].depth < MAX_DEPTH; i--) {
        frame_id frame = stack.ids[i - 1];
        if (sites_frame_is_shown(view->sites, profile, frame, &flame->arena))
            node = add_to(flame, node, frame_label(profile, profile_frame(profile, frame), &flame->arena), share->bytes,
                          share->band);
    }
    if (!node)
        add_to(flame, 0, sites_label(view->sites, site), share->bytes, share->band);
}

/* Halfway to white, so that dark text can be read on it. */
static uint32_t tint(uint32_t color) {
    return ((color & 0xfefefe) >> 1) + 0x808080;
}

bool render_flame(const struct view *view, enum picture_format format, struct buffer *out, struct error *error) {
    if (!view->device)
        return fail(error, "this file has no memory data, so it has no flame graph");
    struct flame flame = {0};
    vec_push(&flame.nodes, (struct node){.label = "all live memory", .band = MIXED, .x = MARGIN, .next_x = MARGIN});
    struct band_shares shares = bands_live(&view->bands, view->moment);
    vec_each (share, &shares)
        add_share(&flame, view, share);
    uint64_t total_bytes = flame.nodes.items[0].bytes;
    const char *title =
        arena_format(&flame.arena, "%s live on %s %s", units_bytes(total_bytes).text,
                     device_label(view->device->kind, view->device->index).text, view_moment_label(view, &flame.arena));
    double legend_y = TOP + (flame.deepest + 1) * ROW_HEIGHT + 22;
    struct legend legend = legend_of(view, NULL);
    struct canvas canvas;
    canvas_open(&canvas, format, WIDTH, legend_y + legend.height + MARGIN, out);
    legend_draw_heading(&canvas, title, "Callers are above, and framework frames are left out.");
    /* A parent always comes before its children. */
    vec_each (node, &flame.nodes) {
        double width = (WIDTH - 2 * MARGIN) * (double)node->bytes / (double)GREATER(total_bytes, 1);
        double y = TOP + node->depth * ROW_HEIGHT;
        if (node->depth) {
            node->x = node->next_x = flame.nodes.items[node->parent].next_x;
            flame.nodes.items[node->parent].next_x += width;
        }
        if (width >= 1)
            canvas_box(&canvas, node->x, y, width - 0.6, ROW_HEIGHT - 1,
                       node->band >= view->bands.count ? COLOR_GRID : tint(palette_band(&view->bands, node->band)));
        if (width > 30)
            canvas_text(&canvas, node->x + 3, y + 11, (struct text_style){9, COLOR_INK, .room = width - 6},
                        arena_format(&flame.arena, "%s: %s", node->label, units_bytes(node->bytes).text));
    }
    const char *description = legend_draw(&canvas, &legend, MARGIN, legend_y, &flame.arena);
    bool drawn = canvas_close(&canvas, title, description, error);
    vec_free(&flame.nodes);
    map_free(&flame.children);
    arena_free(&flame.arena);
    return drawn;
}
