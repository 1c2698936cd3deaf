/* All that memprof knows of one framework, runtime or language: its frames, and its pools.
 * Each has a file in this folder, and a row in the table of frameworks.c. Any member may be left out. */
#pragma once

#include "base/text.h"
#include "profile/profile.h"

/* What a frame shows that the program was doing. A stack has the traits of all its frames. */
enum frame_trait {
    IN_BACKWARD = 1,
    IN_OPTIMIZER = 2,
    IN_ZERO_GRAD = 4,
    IN_MODULE_CALL = 8,
    IN_MODULE_SETUP = 16, /* making, moving or loading a module */
    IN_WORKSPACE = 32,
    IN_CLOSURE = 64,        /* what an optimizer's step calls to run the model */
    MAY_CALL_CLOSURE = 128, /* a line of one optimizer's own, and not of a wrapper that all steps go through */
};

/* What all the memory that is allocated below a frame is for. The innermost frame that has one decides. */
enum frame_purpose { PURPOSE_NONE, PURPOSE_AUTOCAST, PURPOSE_KV_CACHE, PURPOSE_COMMUNICATION, PURPOSE_WORKSPACE };

/* What is known of a leak in a Python program. */
struct leak_scene {
    stack_id stack; /* that allocates the most of it */
    bool is_of_graphs, is_kv_cache, is_inference, is_on_cpu;
};

/* A list of texts ends with NULL. */
typedef const char *const *text_list;

struct variable_setting {
    const char *variable, *value;
};

/* What makes a framework allocate in a way that the driver's back end sees. */
struct pool_switch {
    struct variable_setting allocator;
    text_list other_values; /* that do so too */
    struct variable_setting with_it;
    const char *call; /* that the library makes, where there is no variable */
    text_list effect; /* on the program, in sentences */
};

struct framework {
    const char *name;

    /* Native frames that are only plumbing, and so never name a site. */
    text_list plumbing_modules;   /* how the library's file name starts */
    text_list plumbing_prefixes;  /* how the function's name starts, for code that is compiled into the program */
    text_list plumbing_functions; /* the function's whole name */
    text_list plumbing_headers;   /* a part of the source file's path */
    text_list call_prefixes;      /* such as "cuda": with a capital next and no source file, a call of its API */

    /* Python frames. The second list also covers the native libraries in those packages. */
    text_list plumbing_paths;    /* a part of the file's path, wherever it is installed */
    text_list plumbing_packages; /* how the path starts inside the folder of installed packages */
    const char *package;         /* how the paths of its own layers and optimizers start, such as "torch/" */
    const char *checkout;        /* the folder above that, where it is run from its source tree */
    text_list library_paths;     /* a part of the path of code that it installs outside the folder of packages */

    /* Each gives NULL, or 0, for a frame that is not this framework's. Texts live as long as the arena. */
    const char *(*backward_node)(const char *function, struct arena *arena);
    const char *(*operator_name)(const char *function, bool is_span, struct arena *arena);
    /* A Python function comes without its class, since only some sources give that. */
    unsigned (*traits)(const char *function, const char *file);
    enum frame_purpose (*purpose)(const char *function, const char *file);
    /* Of the many frames that a backward node runs through, the one to show. */
    const char *node_entry;

    /* A framework with a pool is asked only about leaks in that. */
    const char *(*advice_on_leak)(const struct profile *profile, const struct leak_scene *scene);

    /* A pool whose blocks we record. */
    enum pool_owner owner;
    const char *allocator_module; /* a part of the path of the library that takes its segments */
    uint64_t rounding_bytes;      /* its GPU blocks are multiples of this */
    /* The first two depend on the settings that the device's pool has already. */
    const char *(*advice_on_holes)(const struct profile *profile, const struct device *device);
    const char *(*advice_on_reserve)(const struct profile *profile, const struct device *device);
    const char *advice_on_refills, *advice_on_private_pools;

    /* A pool that we cannot see into. */
    text_list hidden_pool_functions; /* a part of the name of one that grows it */
    text_list hidden_pool_modules;   /* a part of the path of the library that has those; NULL if any may */
    const char *to_see_into_pool;
    struct pool_switch unpool;
};

extern const struct framework native_runtimes, python_runtime, pytorch_framework, hugging_face_framework, jax_framework,
    tensorflow_framework, cupy_framework, rmm_framework;

/* Ends with NULL. Where two match a frame, the first wins. */
extern const struct framework *const frameworks[];

/* NULL for OWNER_NO_FRAMEWORK. */
const struct framework *framework_of_owner(enum pool_owner owner);
