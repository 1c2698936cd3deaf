/* The calls that report modules, tensors and phases. Each is one turn in the recorder. */
#include "capture/recorder/tensors.h"

#include "capture/recorder/enter.h"
#include "capture/recorder/tables/blocks.h"
#include "capture/recorder/tables/habits.h"
#include "capture/recorder/tables/layers.h"
#include "capture/recorder/tables/phases.h"
#include "capture/recorder/tables/tensors.h"

void recorder_name_module(uint64_t key, const char *path, const char *class_name, const char *model) {
    struct transaction transaction;
    if (!recorder_enter(&transaction, 0))
        return;
    layers_name(transaction.store, key, path, class_name, model);
    recorder_leave(&transaction);
}

void recorder_forget_module(uint64_t key) {
    struct transaction transaction;
    if (!recorder_enter(&transaction, 0))
        return;
    layers_forget(key);
    recorder_leave(&transaction);
}

module_ref recorder_peek_module(uint64_t key) {
    return layers_peek(key);
}

static NOT_INLINED module_ref find_under_lock(const uint64_t *keys, size_t count) {
    struct transaction transaction;
    if (!recorder_enter(&transaction, UNTIMED))
        return 0;
    module_ref module = layers_find(keys, count);
    recorder_leave(&transaction);
    return module;
}

module_ref recorder_find_module(const uint64_t *keys, size_t count) {
    if (!count)
        return 0;
    module_ref first = layers_peek(keys[0]);
    return first ? first : find_under_lock(keys, count);
}

bool recorder_tensor_use(uint64_t address, enum tensor_use use, const char *name, uint64_t module_key) {
    struct transaction transaction;
    if (!recorder_enter(&transaction, UNTIMED))
        return false;
    live_place place = blocks_newest_at(transaction.store, address);
    struct spool_tensor *tensor = tensors_find(transaction.store, place);
    /* Compiled code may read its arguments without any operator. */
    if (use == USE_INPUT || use == USE_KV_CACHE)
        habits_note_use(transaction.store, place);
    if (tensor)
        tensors_set_use(transaction.store, tensor, use, name, layers_find(&module_key, 1));
    bool lacks_shape = tensor && !shape_is_known(&tensor->shape);
    recorder_leave(&transaction);
    return lacks_shape;
}

void recorder_tensor_form(uint64_t address, const struct tensor_form *form) {
    struct transaction transaction;
    if (!recorder_enter(&transaction, 0))
        return;
    tensors_lend_form(transaction.store, blocks_newest_at(transaction.store, address), form);
    recorder_leave(&transaction);
}

bool recorder_optimizer_kept_tensors(void) {
    struct transaction transaction;
    if (!recorder_enter(&transaction, 0))
        return false;
    bool has_any = tensors_were_kept_by_optimizer(&transaction);
    recorder_leave(&transaction);
    return has_any;
}

void recorder_begin_phase(enum job_phase phase, unsigned flags, module_ref module) {
    struct transaction transaction;
    if (!recorder_enter(&transaction, 0))
        return;
    phases_begin(&transaction, phase, flags, module);
    recorder_leave(&transaction);
}
