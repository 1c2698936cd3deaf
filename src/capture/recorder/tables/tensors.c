#include "capture/recorder/tables/tensors.h"

#include "capture/recorder/tables/layers.h"

/* The tensors that optimizers have made since they were last asked about, and that are still there. */
static struct { uint64_t since_ns, count; } of_optimizers;

bool tensors_were_kept_by_optimizer(const struct transaction *transaction) {
    bool has_any = of_optimizers.count > 0;
    of_optimizers.since_ns = transaction->time_ns;
    of_optimizers.count = 0;
    return has_any;
}

/* False if there is no room. */
static RARE bool reach_place(struct store *store, live_place place) {
    while (store_count(store, SPOOL_TENSORS) < place) {
        struct spool_tensor *added = store_append(store, SPOOL_TENSORS);
        if (!added)
            return false;
        *added = (struct spool_tensor){0};
        /* There may be more of them than the undo log could hold. */
        if (store_count(store, SPOOL_TENSORS) < place)
            store_commit(store);
    }
    return true;
}

void tensors_describe(struct spool_tensor *tensor, const struct tensor_birth *birth, uint64_t born_ns) {
    *tensor = (struct spool_tensor){.born_ns = born_ns, .use = USE_NOT_SEEN};
    tensor->layer = birth->module ? birth->module : layers_find(birth->module_keys, birth->module_key_count);
    tensor->shape = birth->form.shape;
    tensor->element_type = birth->form.element_type;
    tensor->phase = (uint8_t)birth->phase;
}

void tensors_add(struct store *store, live_place place, const struct tensor_birth *birth) {
    if (store_count(store, SPOOL_TENSORS) < place && !reach_place(store, place)) {
        store_lose(store, LOST_TENSOR_FACTS, 1);
        return;
    }
    struct spool_entry *block = live_at(store, place);
    struct spool_tensor *tensor = store_record(store, SPOOL_TENSORS, place - 1);
    store_save(store, tensor, sizeof *tensor);
    tensors_describe(tensor, birth, block->born_ns);
    tensor->turn = (job_turn)store->header->turns.now;
    if (birth->phase == JOB_OPTIMIZER)
        of_optimizers.count++;
}

struct spool_tensor *tensors_find(const struct store *store, live_place place) {
    if (!place || place > store_count(store, SPOOL_TENSORS))
        return NULL;
    struct spool_tensor *tensor = store_record(store, SPOOL_TENSORS, place - 1);
    return tensor->born_ns == live_at(store, place)->born_ns ? tensor : NULL;
}

/* One block can have several uses, as a parameter that is saved for the backward pass does. The highest is kept. */
static const uint8_t ranks[TENSOR_USES] = {
    [USE_SAVED] = 1,           [USE_INPUT] = 2,    [USE_BUFFER] = 3,    [USE_KV_CACHE] = 4,
    [USE_OPTIMIZER_STATE] = 5, [USE_GRADIENT] = 6, [USE_PARAMETER] = 7,
};

void tensors_set_use(struct store *store, struct spool_tensor *tensor, enum tensor_use use, const char *name,
                     spool_ref layer) {
    /* What one module hands to the next is not the job's input. */
    if (ranks[use] < ranks[tensor->use] || (use == USE_INPUT && tensor->phase == JOB_FORWARD))
        return;
    store_edit(store, tensor)->use = (uint8_t)use;
    if (use != USE_SAVED && !store->header->knows_uses)
        *store_edit(store, &store->header->knows_uses) = true;
    if (name)
        tensor->name = store_text(store, name);
    if (layer)
        tensor->layer = layer;
}

static bool fills_block(const struct tensor_form *form, uint64_t block_bytes) {
    uint64_t sizes[SHAPE_MAX_SIZES];
    size_t count;
    if (!shape_unpack(&form->shape, sizes, &count))
        return false;
    uint64_t bytes = element_type_bytes(form->element_type);
    for (size_t i = 0; i < count; i++)
        bytes *= sizes[i];
    /* PyTorch rounds to 512 bytes, and leaves up to 1 MiB at the end of a large block. */
    uint64_t slack_bytes = bytes > MIB ? MIB : 0;
    return bytes <= block_bytes && block_bytes - bytes < slack_bytes + 512;
}

void tensors_lend_form(struct store *store, live_place place, const struct tensor_form *form) {
    struct spool_tensor *tensor = tensors_find(store, place);
    if (!tensor || !fills_block(form, live_at(store, place)->size_bytes))
        return;
    store_edit(store, tensor)->shape = form->shape;
    tensor->element_type = form->element_type;
}

void tensors_end(struct store *store, struct spool_tensor *tensor, bool is_logged) {
    if (tensor->phase == JOB_OPTIMIZER && tensor->born_ns > of_optimizers.since_ns && of_optimizers.count)
        of_optimizers.count--;
    uint64_t phase_ns = store->header->phase.time_ns;
    bool died_in_phase = phase_ns && tensor->born_ns > phase_ns;
    uint8_t fate = died_in_phase ? FATE_DIED_IN_PHASE : FATE_OUTLIVED_PHASE;
    /* The copy comes first, since it would have to wait for a write to one member. */
    struct spool_tensor *record = is_logged ? store_push(store, SPOOL_FREED_TENSORS) : NULL;
    if (record) {
        *record = *tensor;
        record->fate = fate;
    }
    store_edit(store, tensor)->fate = fate;
}
