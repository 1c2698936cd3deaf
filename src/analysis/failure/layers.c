#include "analysis/failure/layers.h"

#include <string.h>

#include "base/numbers.h"
#include "base/text.h"
#include "frameworks/trainers.h"
#include "profile/tensors.h"

#define NO_LAYER SIZE_MAX
enum { MOST_NESTED_LISTS = 4 };

/* A member of the list that has parameters, with any members after it that have none. */
struct layer {
    uint64_t number;       /* in the list */
    uint64_t likeness;     /* equal where the parameters are alike */
    bool has_convolution;  /* so its output may be smaller than its input */
    uint64_t kept_bytes;   /* of what this pass made in it */
    uint64_t saved_bytes;  /* those of them that are known to last: saved for the backward pass, or a KV cache */
    uint64_t former_bytes; /* of what earlier passes made in it */
};

struct layer_list {
    const struct failure_scene *scene;
    text_id model;
    const char *path; /* of the list, with its last dot */
    size_t path_length;
    VEC(struct layer) layers; /* by number */
    uint64_t usual_gap;       /* between the numbers of two layers. A larger one hides a module such as a pooling. */
};

const char *layers_next_number(const char *path) {
    while (*path) {
        size_t length = strcspn(path, ".");
        if (length && strspn(path, "0123456789") == length)
            return path;
        path += length;
        if (*path)
            path++;
    }
    return NULL;
}

static bool find_number(const struct layer_list *list, metadata_id tensor, uint64_t *number) {
    const struct profile *profile = list->scene->subject->profile;
    const char *path = profile_text(profile, tensor_fact_in(profile, tensor, FACT_MODULE));
    if (tensor_fact_in(profile, tensor, FACT_MODEL) != list->model || strncmp(path, list->path, list->path_length) != 0)
        return false;
    path += list->path_length;
    if (layers_next_number(path) != path)
        return false;
    *number = strtoull(path, NULL, 10);
    return true;
}

static size_t layer_of(const struct layer_list *list, metadata_id tensor) {
    uint64_t number;
    size_t begun = find_number(list, tensor, &number) ? vec_count_up_to(&list->layers, number, number) : 0;
    return begun ? begun - 1 : NO_LAYER;
}

static int by_number(const void *left, const void *right) {
    return ORDER(((const struct layer *)left)->number, ((const struct layer *)right)->number);
}

static bool has_over_two_sizes(const char *shape) {
    return strchr(shape, ',') != strrchr(shape, ',');
}

static void find_layers(struct layer_list *list) {
    const struct profile *profile = list->scene->subject->profile;
    struct map places = {0}; /* a layer's number -> its index + 1 */
    vec_each (tensor, &list->scene->live) {
        uint64_t number;
        if (tensor->block->use != USE_PARAMETER || !find_number(list, tensor->block->tensor, &number))
            continue;
        if (!map_get(&places, number)) {
            vec_push(&list->layers, (struct layer){.number = number});
            map_put(&places, number, list->layers.count);
        }
        struct layer *layer = &list->layers.items[map_get(&places, number) - 1];
        text_id shape = tensor_fact(profile, tensor->block, FACT_SHAPE);
        layer->likeness += hash_step(hash_step(1, shape), tensor_fact(profile, tensor->block, FACT_CLASS));
        layer->has_convolution |= has_over_two_sizes(profile_text(profile, shape));
    }
    map_free(&places);
    vec_sort(&list->layers, by_number);
    list->usual_gap = UINT64_MAX;
    for (size_t i = 1; i < list->layers.count; i++)
        list->usual_gap = LESSER(list->usual_gap, list->layers.items[i].number - list->layers.items[i - 1].number);
}

static bool is_from_forward_pass(const struct live_tensor *tensor) {
    return tensor->block->phase == JOB_FORWARD && tensor->block->use != USE_PARAMETER &&
           tensor->block->use != USE_BUFFER && tensor->category != CATEGORY_WORKSPACES;
}

/* The index of the first live block that this pass made in the list. A pass goes through the layers in order, so it
 * began where the order last broke. */
static size_t find_start_of_pass(const struct layer_list *list, size_t reached) {
    const struct live_tensors *live = &list->scene->live;
    size_t first = live->count;
    for (size_t i = live->count; i > 0; i--) {
        const struct live_tensor *tensor = &live->items[i - 1];
        size_t layer = is_from_forward_pass(tensor) ? layer_of(list, tensor->block->tensor) : NO_LAYER;
        if (layer == NO_LAYER)
            continue;
        if (layer > reached)
            break;
        reached = layer;
        first = i - 1;
    }
    return first;
}

/* What the code around the layers makes between two of them goes to the earlier one. */
static void share_out_blocks(struct layer_list *list, size_t reached) {
    const struct live_tensors *live = &list->scene->live;
    size_t first = find_start_of_pass(list, reached), latest = NO_LAYER;
    for (size_t i = 0; i < live->count; i++) {
        const struct live_tensor *tensor = &live->items[i];
        if (!is_from_forward_pass(tensor))
            continue;
        size_t own = layer_of(list, tensor->block->tensor);
        uint64_t bytes = block_asked_bytes(tensor->block);
        if (i < first && own != NO_LAYER)
            list->layers.items[own].former_bytes += bytes;
        if (i >= first && own != NO_LAYER)
            latest = own;
        if (latest == NO_LAYER)
            continue;
        list->layers.items[latest].kept_bytes += bytes;
        if (tensor->block->use == USE_SAVED || tensor->category == CATEGORY_KV_CACHE)
            list->layers.items[latest].saved_bytes += bytes;
    }
}

static bool follows_directly(const struct layer_list *list, size_t index) {
    return list->layers.items[index].number - list->layers.items[index - 1].number == list->usual_gap;
}

/* The last two layers of one likeness that have run. */
struct examples {
    const struct layer *last, *before_last;
};

/* A layer's output is live while the next one runs, whether or not it lasts. So it takes two layers to show what each
 * keeps, unless that is a recorded fact. */
static uint64_t kept_by_each(struct examples examples) {
    if (!examples.before_last)
        return examples.last->has_convolution ? 0 : examples.last->saved_bytes;
    uint64_t last_bytes = examples.last->kept_bytes, before_bytes = examples.before_last->kept_bytes;
    bool is_shrinking = last_bytes < before_bytes / 3 * 2;
    return is_shrinking ? 0 : LESSER(last_bytes, before_bytes);
}

/* What a layer would add. A KV cache that grows gives up its former tensors for the new ones. */
static uint64_t gain_of(const struct layer *layer, struct examples examples) {
    uint64_t replaced_bytes = layer->former_bytes - LESSER(examples.last->former_bytes, layer->former_bytes);
    uint64_t kept_bytes = kept_by_each(examples);
    return kept_bytes - LESSER(replaced_bytes, kept_bytes);
}

/* `places` gets, for each likeness, its index in the result + 1. */
static struct examples *find_examples(const struct layer_list *list, size_t reached, struct map *places) {
    struct examples *all = arena_array(list->scene->subject->arena, struct examples, reached + 1);
    for (size_t i = reached; i > 0 && follows_directly(list, i); i--) {
        const struct layer *layer = &list->layers.items[i - 1];
        uint64_t place = map_get(places, layer->likeness);
        if (!place) {
            all[places->count].last = layer;
            map_put(places, layer->likeness, places->count + 1);
        } else if (!all[place - 1].before_last) {
            all[place - 1].before_last = layer;
        }
    }
    /* The first layer has nothing to go by but its own beginning, which checkpointing would drop. */
    if (!reached && !trainers_is_checkpointed(list->scene->subject->profile, list->scene->failure->stack)) {
        all[0].last = &list->layers.items[0];
        map_put(places, all[0].last->likeness, 1);
    }
    return all;
}

static void extrapolate(struct layer_list *list, size_t reached, struct layer_progress *progress) {
    share_out_blocks(list, reached);
    struct map places = {0};
    const struct examples *all = find_examples(list, reached, &places);
    /* Where modules with no parameters lie between the layers, none may follow the last. */
    size_t end = list->usual_gap > 1 ? list->layers.count - 1 : list->layers.count;
    uint64_t own_gain_bytes = 0, later_gain_bytes = 0;
    for (size_t i = reached; i < end && (i == reached || follows_directly(list, i)); i++) {
        uint64_t place = map_get(&places, list->layers.items[i].likeness);
        if (!place)
            break;
        uint64_t gain_bytes = gain_of(&list->layers.items[i], all[place - 1]);
        if (i == reached) {
            own_gain_bytes = gain_bytes;
        } else if (gain_bytes) {
            later_gain_bytes += gain_bytes;
            progress->layers_added++;
        }
    }
    map_free(&places);
    const struct failure *failure = list->scene->failure;
    uint64_t before_bytes = failure->live_bytes - LESSER(list->layers.items[reached].kept_bytes, failure->live_bytes);
    progress->end_bytes = before_bytes + own_gain_bytes + later_gain_bytes;
    /* The last layer reaches the point at which this one failed, and then its own end. */
    if (later_gain_bytes)
        progress->needed_bytes =
            GREATER(failure->live_bytes + failure->size_bytes + later_gain_bytes, progress->end_bytes);
}

/* The facts of the failed tensor; or if it was made between two layers, those of the newest block of a layer. */
static metadata_id find_place(const struct failure_scene *scene) {
    const struct profile *profile = scene->subject->profile;
    metadata_id failed = scene->failure->tensor;
    const char *around = profile_text(profile, tensor_fact_in(profile, failed, FACT_MODULE));
    if (layers_next_number(around) || scene->phase != JOB_FORWARD)
        return failed;
    for (size_t i = scene->live.count; i > 0; i--) {
        const struct block *block = scene->live.items[i - 1].block;
        if (scene->steps.count && block->born_ns < scene_step_start(scene))
            break;
        const char *path = profile_text(profile, tensor_fact(profile, block, FACT_MODULE));
        if (text_is(path, around))
            continue;
        bool is_same_model = tensor_fact(profile, block, FACT_MODEL) == tensor_fact_in(profile, failed, FACT_MODEL);
        return is_same_model && text_starts(path, around) ? block->tensor : failed;
    }
    return failed;
}

static struct layer_progress progress_in(struct layer_list *list, metadata_id place) {
    find_layers(list);
    size_t reached = layer_of(list, place);
    if (reached == NO_LAYER || list->layers.count < 2)
        return (struct layer_progress){0};
    struct layer_progress progress = {.layer = reached + 1, .layer_count = list->layers.count};
    if (list->scene->phase == JOB_FORWARD)
        extrapolate(list, reached, &progress);
    return progress;
}

/* Lists may be nested, as stages and their blocks are. The one that tells the most is taken. */
struct layer_progress layers_progress(const struct failure_scene *scene) {
    const struct profile *profile = scene->subject->profile;
    metadata_id place = find_place(scene);
    const char *path = profile_text(profile, tensor_fact_in(profile, place, FACT_MODULE));
    struct layer_progress best = {0};
    const char *number = layers_next_number(path);
    for (size_t depth = 0; number && depth < MOST_NESTED_LISTS; depth++) {
        struct layer_list list = {.scene = scene,
                                  .model = tensor_fact_in(profile, place, FACT_MODEL),
                                  .path = path,
                                  .path_length = (size_t)(number - path)};
        struct layer_progress progress = progress_in(&list, place);
        vec_free(&list.layers);
        if (progress.needed_bytes > best.needed_bytes || !best.layer_count)
            best = progress;
        number = layers_next_number(number + strcspn(number, "."));
    }
    return best;
}
