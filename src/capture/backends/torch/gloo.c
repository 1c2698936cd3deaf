/* PyTorch does not describe gloo's collectives, so we interpose the methods of ProcessGroupGloo and read their
 * arguments. A method's symbol spells out its types, so one that a release has changed does not come here. */
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"
#include "capture/backends/torch/collectives.h"
#include "capture/backends/torch/forward.h"
#include "capture/backends/torch/layout.h"

#define METHOD(rest) "_ZN4c10d16ProcessGroupGloo" rest
/* A std::vector of tensors, and one of such vectors, as the first parameter. */
#define A_LIST "ERSt6vectorIN2at6TensorESaIS3_EE"
#define A_LIST_OF_LISTS "ERSt6vectorIS1_IN2at6TensorESaIS3_EESaIS5_EE"
#define ALLREDUCE "9allreduce" A_LIST "RKNS_16AllreduceOptionsE"

#if TORCH_RETURNS_BY_FIRST_ARGUMENT
enum { LONGEST_NAME_BYTES = 4096, LONGEST_METHOD_BYTES = 16384 };

enum holder { NO_TENSORS, ONE_TENSOR, LIST, LIST_OF_LISTS };

struct tensors {
    enum holder holder;
    const void *argument;
};

struct call {
    const char *name; /* the one that NCCL's has */
    struct tensors in, out;
    const struct cxx_vector *in_splits, *out_splits;
    bool has_peer;
    int peer;
};

/* ---- Tensors, through PyTorch's stable C interface ---- */

static struct {
    atomic_bool has_looked;
    int (*_Atomic get_elements)(const void *tensor, int64_t *count);
    int (*_Atomic get_type)(const void *tensor, int32_t *type);
} stable;

/* Makes the total negative if a tensor cannot tell its size. */
static void add_tensor(const void *tensor, int64_t *total, int *scalar_type) {
    int64_t count;
    int32_t type;
    if (*total >= 0 && stable.get_elements && stable.get_elements(tensor, &count) == 0)
        *total += count;
    else
        *total = -1;
    if (*scalar_type < 0 && stable.get_type && stable.get_type(tensor, &type) == 0)
        *scalar_type = type;
}

static void add_list(const struct cxx_vector *list, int64_t *total, int *scalar_type) {
    for (struct torch_tensor *const *tensor = list->begin; tensor != list->end; tensor++)
        add_tensor(tensor, total, scalar_type);
}

/* Also sets `scalar_type`, if that is not known yet. */
static int64_t count_elements(struct tensors tensors, int *scalar_type) {
    if (!stable.has_looked) {
        stable.get_elements = forward_symbol("aoti_torch_get_numel");
        stable.get_type = forward_symbol("aoti_torch_get_dtype");
        stable.has_looked = true;
    }
    int64_t total = 0;
    if (tensors.holder == ONE_TENSOR) {
        add_tensor(tensors.argument, &total, scalar_type);
    } else if (tensors.holder == LIST) {
        add_list(tensors.argument, &total, scalar_type);
    } else if (tensors.holder == LIST_OF_LISTS) {
        const struct cxx_vector *lists = tensors.argument;
        for (const struct cxx_vector *list = lists->begin; list != lists->end; list++)
            add_list(list, &total, scalar_type);
    }
    return total;
}

/* ---- The group, from an object whose layout no symbol vouches for ---- */

static bool is_mapped(const char *text, size_t size) {
    uintptr_t page = (uintptr_t)text & -(uintptr_t)getpagesize();
    return msync((void *)page, (uintptr_t)text - page + size, MS_ASYNC) == 0;
}

static bool is_string(const struct cxx_string *string) {
    if (string->text == string->short_text)
        return string->size < sizeof string->short_text;
    return string->capacity >= sizeof string->short_text && string->capacity <= LONGEST_NAME_BYTES &&
           string->size <= string->capacity && is_mapped(string->text, string->size + 1);
}

static void read_group(struct collective *collective, const struct torch_backend *backend) {
    if (backend->rank < 0 || backend->rank >= backend->size || !is_string(&backend->group_name) ||
        !is_string(&backend->group_description)) {
        recorder_note("Gloo's collectives have no groups: this release of PyTorch lays them out in a way that memprof "
                      "does not know. Upgrade memprof.");
        return;
    }
    collective->rank = backend->rank;
    collective->group_size = backend->size;
    collectives_copy_name(collective->group_name, &backend->group_name);
    collectives_copy_name(collective->group_description, &backend->group_description);
    /* Only the default group is known to hold every rank in order. */
    if (text_is(collective->group_description, "default_pg")) {
        collective->first_rank = 0;
        collective->rank_stride = 1;
    }
}

/* ---- The hooks ---- */

static void read_call(struct collective *collective, const struct torch_backend *backend, const struct call *call) {
    KEEP_ERRNO;
    *collective = (struct collective){.start_ns = clock_now_ns(),
                                      .scalar_type = -1,
                                      .group_size = -1,
                                      .rank = -1,
                                      .peer = call->has_peer ? call->peer : -1,
                                      .first_rank = -1};
    snprintf(collective->name, sizeof collective->name, "%s", call->name);
    collective->in_elements = count_elements(call->in, &collective->scalar_type);
    collective->out_elements = count_elements(call->out, &collective->scalar_type);
    collectives_copy_splits(collective->in_splits, call->in_splits);
    collectives_copy_splits(collective->out_splits, call->out_splits);
    read_group(collective, backend);
}

/* The address of the real method that this thread is in. An exception leaves it set. */
static THREAD_LOCAL uintptr_t running_method;

/* Gloo builds some collectives from others, which must not count again. Asking who the caller is stays right after an
 * exception, as a flag would not. */
static bool is_part_of_another(const void *caller) {
    return running_method && (uintptr_t)caller - running_method < LONGEST_METHOD_BYTES;
}

/* Every method returns its work through `result`, and has up to five parameters, each a reference or an int. Passing
 * on more words than it takes does no harm. The rest of the macro's arguments fill a struct call. */
#define HOOK(function, symbol, ...)                                                                                    \
    EXPORTED void *function(void *result, struct torch_backend *backend, void *first, void *second, void *third,       \
                            void *fourth, void *fifth) __asm__(METHOD(symbol));                                        \
    void *function(void *result, struct torch_backend *backend, void *first, void *second, void *third, void *fourth,  \
                   void *fifth) {                                                                                      \
        DECLARE_REAL(function, METHOD(symbol));                                                                        \
        struct collective collective;                                                                                  \
        bool is_inner = is_part_of_another(__builtin_return_address(0));                                               \
        bool is_recorded = !is_inner && collectives_are_wanted();                                                      \
        if (is_recorded)                                                                                               \
            read_call(&collective, backend, &(struct call){__VA_ARGS__});                                              \
        uintptr_t outer_method = is_inner ? running_method : 0;                                                        \
        running_method = (uintptr_t)real;                                                                              \
        real(result, backend, first, second, third, fourth, fifth);                                                    \
        running_method = outer_method;                                                                                 \
        if (is_recorded)                                                                                               \
            collectives_record(&collective);                                                                           \
        return result;                                                                                                 \
    }

#define IN_PLACE .in = {LIST, first}, .out = {LIST, first}
#define OUT_THEN_IN(out_holder, in_holder) .out = {out_holder, first}, .in = {in_holder, second}
#define WITH_PEER .has_peer = true, .peer = (int)(intptr_t)second

HOOK(gloo_allreduce, ALLREDUCE, .name = "allreduce", IN_PLACE)
HOOK(gloo_allreduce_sparse, "16allreduce_sparse" A_LIST "RKNS_16AllreduceOptionsE", .name = "allreduce", IN_PLACE)
HOOK(gloo_allreduce_coalesced, "19allreduce_coalesced" A_LIST "RKNS_25AllreduceCoalescedOptionsE",
     .name = "allreduce_coalesced", IN_PLACE)
HOOK(gloo_broadcast, "9broadcast" A_LIST "RKNS_16BroadcastOptionsE", .name = "broadcast", IN_PLACE)
HOOK(gloo_reduce, "6reduce" A_LIST "RKNS_13ReduceOptionsE", .name = "reduce", IN_PLACE)
HOOK(gloo_send, "4send" A_LIST "ii", .name = "send", IN_PLACE, WITH_PEER)
HOOK(gloo_recv, "4recv" A_LIST "ii", .name = "recv", IN_PLACE, WITH_PEER)
HOOK(gloo_recv_from_any, "13recvAnysource" A_LIST "i", .name = "recv", IN_PLACE)
HOOK(gloo_barrier, "7barrierERKNS_14BarrierOptionsE", .name = "barrier")
HOOK(gloo_allgather, "9allgather" A_LIST_OF_LISTS "RS5_RKNS_16AllgatherOptionsE", .name = "all_gather",
     OUT_THEN_IN(LIST_OF_LISTS, LIST))
HOOK(gloo_allgather_coalesced, "19allgather_coalesced" A_LIST_OF_LISTS "RS5_RKNS_16AllgatherOptionsE",
     .name = "allgather_coalesced", OUT_THEN_IN(LIST_OF_LISTS, LIST))
HOOK(gloo_gather, "6gather" A_LIST_OF_LISTS "RS5_RKNS_13GatherOptionsE", .name = "gather",
     OUT_THEN_IN(LIST_OF_LISTS, LIST))
HOOK(gloo_scatter, "7scatter" A_LIST "RS1_IS5_SaIS5_EERKNS_14ScatterOptionsE", .name = "scatter",
     OUT_THEN_IN(LIST, LIST_OF_LISTS))
HOOK(gloo_reduce_scatter, "14reduce_scatter" A_LIST "RS1_IS5_SaIS5_EERKNS_20ReduceScatterOptionsE",
     .name = "reduce_scatter", OUT_THEN_IN(LIST, LIST_OF_LISTS))
HOOK(gloo_alltoall, "8alltoall" A_LIST "S6_RKNS_15AllToAllOptionsE", .name = "all_to_all", OUT_THEN_IN(LIST, LIST))

/* Newer releases have renamed these. */
#define RENAMED_HOOK(function, old_name, new_name, parameters, ...)                                                    \
    HOOK(function, old_name parameters, __VA_ARGS__)                                                                   \
    HOOK(function##_renamed, new_name parameters, __VA_ARGS__)

RENAMED_HOOK(gloo_allgather_base, "15_allgather_base", "17all_gather_single",
             "ERN2at6TensorES3_RKNS_16AllgatherOptionsE", .name = "_allgather_base",
             OUT_THEN_IN(ONE_TENSOR, ONE_TENSOR))
RENAMED_HOOK(gloo_reduce_scatter_base, "20_reduce_scatter_base", "21reduce_scatter_single",
             "ERN2at6TensorES3_RKNS_20ReduceScatterOptionsE", .name = "_reduce_scatter_base",
             OUT_THEN_IN(ONE_TENSOR, ONE_TENSOR))
RENAMED_HOOK(gloo_allgather_bases, "31allgather_into_tensor_coalesced", "27all_gather_single_coalesced",
             A_LIST "S6_RKNS_16AllgatherOptionsE", .name = "allgather_into_tensor_coalesced", OUT_THEN_IN(LIST, LIST))
RENAMED_HOOK(gloo_reduce_scatter_bases, "31reduce_scatter_tensor_coalesced", "31reduce_scatter_single_coalesced",
             A_LIST "S6_RKNS_20ReduceScatterOptionsE", .name = "reduce_scatter_tensor_coalesced",
             OUT_THEN_IN(LIST, LIST))
RENAMED_HOOK(gloo_alltoall_base, "13alltoall_base", "17all_to_all_single",
             "ERN2at6TensorES3_RSt6vectorIlSaIlEES7_RKNS_15AllToAllOptionsE", .name = "all_to_allv",
             OUT_THEN_IN(ONE_TENSOR, ONE_TENSOR), .out_splits = third, .in_splits = fourth)
#endif

void gloo_check_range(const char *name) {
    static atomic_bool has_checked;
    if (text_starts(name, "gloo:") && !atomic_exchange(&has_checked, true) && !forward_symbol(METHOD(ALLREDUCE)))
        recorder_note("Gloo's collectives have no sizes or groups: this release of PyTorch lacks the functions that "
                      "memprof follows. Upgrade memprof.");
}
