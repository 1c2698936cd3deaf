#include "capture/recorder/tables/phases.h"

#include "capture/recorder/tables/habits.h"
#include "capture/recorder/tables/windows.h"

void phases_begin(const struct transaction *transaction, enum job_phase phase, unsigned flags, spool_ref layer) {
    struct store *store = transaction->store;
    struct spool_phase begun = {
        .time_ns = transaction->time_ns, .layer = layer, .phase = (uint16_t)phase, .flags = (uint16_t)flags};
    habits_begin_phase(transaction, phase);
    *store_edit(store, &store->header->phase) = begun;
    struct spool_phase *record = gates.logs ? store_push(store, SPOOL_PHASES) : NULL;
    if (record)
        *record = begun;
}
