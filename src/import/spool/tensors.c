/* What a spool knows of tensors, and of the phases of the job. */
#include "profile/tensors.h"
#include "base/buffer.h"
#include "base/text.h"
#include "import/spool/spool_reader.h"

static void index_table(struct spool_reader *reader, enum spool_table_id table) {
    spool_each (spool_tensor, tensor, reader, table)
        if (tensor->use != USE_NOT_RECORDED)
            map_put(&reader->tensors, tensor->born_ns, (uintptr_t)tensor);
}

void spool_index_tensors(struct spool_reader *reader) {
    index_table(reader, SPOOL_FREED_TENSORS);
    index_table(reader, SPOOL_TENSORS);
}

static text_id shape_text(struct profile *profile, const struct shape *shape) {
    uint64_t sizes[SHAPE_MAX_SIZES];
    size_t count;
    if (!shape_unpack(shape, sizes, &count))
        return 0;
    struct buffer text = {0};
    buffer_format(&text, "[");
    for (size_t i = 0; i < count; i++)
        buffer_format(&text, "%s%llu", i ? ", " : "", (unsigned long long)sizes[i]);
    buffer_format(&text, "]");
    text_id id = profile_add_bytes(profile, (const char *)text.items, text.count);
    vec_free(&text);
    return id;
}

static void read_layer(struct spool_reader *reader, spool_ref ref, text_id facts[TENSOR_FACTS]) {
    enum { LINKS = 3 };
    for (size_t i = 0; ref && i < LINKS; i++) {
        const struct spool_metadata *link = spool_heap_bytes(reader, ref, sizeof *link);
        if (!link)
            return;
        const char *key = spool_raw_text(reader, link->key);
        if (text_is(key, SPOOL_LAYER_PATH))
            facts[FACT_MODULE] = spool_text(reader, link->value);
        else if (text_is(key, SPOOL_LAYER_CLASS))
            facts[FACT_CLASS] = spool_text(reader, link->value);
        else
            facts[FACT_MODEL] = spool_text(reader, link->value);
        ref = link->next;
    }
}

/* A job makes the same tensors at every step, so each list is made once. */
metadata_id spool_tensor_facts(struct spool_reader *reader, const struct spool_tensor *tensor) {
    uint64_t key = hash_step(hash_bytes(&tensor->shape, sizeof tensor->shape), tensor->element_type);
    key = hash_step(key, (uint64_t)tensor->layer << 32 | tensor->name);
    uint64_t known = map_get(&reader->tensor_facts, key);
    if (known)
        return (metadata_id)known;
    struct profile *profile = reader->profile;
    text_id facts[TENSOR_FACTS] = {[FACT_SHAPE] = shape_text(profile, &tensor->shape),
                                   [FACT_TYPE] = profile_add_text(profile, element_type_name(tensor->element_type)),
                                   [FACT_NAME] = spool_text(reader, tensor->name)};
    read_layer(reader, tensor->layer, facts);
    metadata_id list = profile_add_metadata(profile, facts, TENSOR_FACTS);
    map_put(&reader->tensor_facts, key, list);
    return list;
}

void spool_add_tensor_facts(struct spool_reader *reader, struct block *block) {
    const struct spool_tensor *tensor = (const void *)(uintptr_t)map_get(&reader->tensors, (uint64_t)block->born_ns);
    if (!tensor)
        return;
    block->tensor = spool_tensor_facts(reader, tensor);
    block->use = tensor->use;
    block->phase = tensor->phase;
    block->fate = tensor->fate;
    block->turn = tensor->turn;
    block->marks = tensor->marks;
    /* The recorder settles this only as a tensor is freed. */
    if (tensor->fate == FATE_OPEN && spool_has_met_backward(reader->header, tensor))
        block->marks &= (uint8_t)~MARK_IN_GRAPH;
    if (tensor->fate == FATE_OPEN && tensor->born_ns < reader->header->phase.time_ns)
        block->fate = FATE_OUTLIVED_PHASE;
}

static void read_phases(struct spool_reader *reader) {
    spool_each (spool_phase, begun, reader, SPOOL_PHASES) {
        text_id facts[TENSOR_FACTS] = {0};
        read_layer(reader, begun->layer, facts);
        vec_push(&reader->profile->phases, (struct phase_start){.time_ns = spool_number(reader, begun->time_ns),
                                                                .model = facts[FACT_MODEL],
                                                                .module = facts[FACT_MODULE],
                                                                .phase = (uint8_t)begun->phase,
                                                                .flags = (uint8_t)begun->flags});
    }
    reader->profile->dropped_phases = spool_dropped(reader, SPOOL_PHASES);
}

void spool_read_tensors(struct spool_reader *reader) {
    reader->profile->knows_uses = reader->header->knows_uses != 0;
    read_phases(reader);
}
