/* Records the segments that PyTorch's allocator tells of, for as long as they add up to the total that it reports. */
#pragma once

#include "capture/backends/torch/trace_entry.h"
#include "capture/recorder/recorder.h"

/* Before the first event. */
void pool_segments_start(enum device_kind kind);
/* An event about a segment, with all of its members filled in. */
void pool_segments_follow(const struct trace_entry *entry);
/* Gives up on the device, with a warning, if its segments do not have this sum. */
void pool_segments_check_total(struct device_key device, uint64_t reserved_bytes);
/* Removes the device's segments, and follows no more of them. */
void pool_segments_give_up(struct device_key device);
bool pool_segments_are_known(struct device_key device);

/* For a job that was running before the hooks came: events go to the backlog until the list of its segments ends. */
void pool_segments_await_list(void);
/* Follows the backlog if the list is whole, and else removes all segments. It does nothing the second time. */
void pool_segments_end_list(bool is_whole);
