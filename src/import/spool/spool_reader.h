/* What the parts of the spool's reader share. A spool is untrusted, like any file: every offset is checked. */
#pragma once

#include "format/spool_copy.h"
#include "profile/profile.h"

struct spool_reader {
    struct spool_header *header; /* of a private copy, which the reader may change */
    size_t size_bytes;
    struct profile *profile;
    bool damaged;
    uint64_t start_ns; /* 0, or the start of the region that is read alone */
    uint64_t end_ns;
    uint64_t skipped[SPOOL_TABLES]; /* the oldest records of each ring, which came before that region */
    uint32_t device_count;
    struct map texts; /* spool_ref -> text_id + 1 */
    struct spool_names *names;
    struct map tensors;      /* a block's time of birth -> its spool_tensor */
    struct map tensor_facts; /* a hash of a spool_tensor's facts -> their metadata_id */
};

/* `size` bytes of the spool; NULL, and the spool counts as damaged, if they are not all in it. */
void *spool_bytes(struct spool_reader *reader, uint64_t offset, size_t size);

/* The same for an object on the spool's heap. */
void *spool_heap_bytes(struct spool_reader *reader, spool_ref ref, size_t size);

/* The rings that hold spans. */
static const enum spool_table_id spool_span_rings[] = {SPOOL_KERNELS, SPOOL_TRANSFERS, SPOOL_CALLS, SPOOL_RANGES};

/* How many records a table or ring holds, and the nth oldest of them. */
uint64_t spool_count(struct spool_reader *reader, enum spool_table_id table);
void *spool_nth(struct spool_reader *reader, enum spool_table_id table, uint64_t nth);
/* How many records a ring has overwritten. */
uint64_t spool_dropped(struct spool_reader *reader, enum spool_table_id ring);

/* Visits the records from the oldest on. The outer loop runs once: it only declares the counters. */
#define spool_each(type, record, reader, table)                                                                        \
    for (uint64_t nth_ = 0, count_ = spool_count(reader, table); nth_ < count_; nth_ = count_)                         \
        for (struct type * record; nth_ < count_ && ((record) = spool_nth(reader, table, nth_)); nth_++)

/* The raw text lives as long as the copy. It is empty for a reference that is 0 or damaged. */
const char *spool_raw_text(struct spool_reader *reader, spool_ref ref);
text_id spool_text(struct spool_reader *reader, spool_ref ref);
/* These too mark the spool as damaged, for a slot or a number that cannot be. */
struct device *spool_device(struct spool_reader *reader, uint64_t slot);
int64_t spool_number(struct spool_reader *reader, uint64_t number);

/* names.c: symbolizes a stack, once. */
stack_id spool_stack(struct spool_reader *reader, spool_ref ref);
/* For a block: its stack, or why it has none. */
stack_id spool_block_stack(struct spool_reader *reader, spool_ref ref);
void spool_names_free(struct spool_reader *reader);

/* tensors.c: the index comes before any block is read. */
void spool_index_tensors(struct spool_reader *reader);
metadata_id spool_tensor_facts(struct spool_reader *reader, const struct spool_tensor *tensor);
void spool_add_tensor_facts(struct spool_reader *reader, struct block *block);

/* waits.c */
void spool_read_waits(struct spool_reader *reader, const struct spool_device *recorded, struct device *device);
void spool_add_habits(struct spool_reader *reader, const struct spool_habits *habits, struct holder *holder);

struct block spool_block(struct spool_reader *reader, const struct spool_entry *entry);
struct segment spool_segment(struct spool_reader *reader, const struct spool_entry *entry);

/* region.c: the first and the last step of reading. The first leaves of the spool only the region that it is to show,
 * if any, and the last makes times count from its start. */
void spool_enter_region(struct spool_reader *reader);
void spool_leave_region(struct spool_reader *reader);

/* Each fills its part of the profile. The figures come first, since they add the devices. */
void spool_read_figures(struct spool_reader *reader);
void spool_read_history(struct spool_reader *reader);
void spool_read_activity(struct spool_reader *reader);
void spool_read_tensors(struct spool_reader *reader);
void spool_read_pools(struct spool_reader *reader);
void spool_read_walks(struct spool_reader *reader);
