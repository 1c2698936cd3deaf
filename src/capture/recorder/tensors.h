/* What a framework's back end knows of its blocks and of its job's progress. The rules of recorder.h hold. */
#pragma once

#include "capture/recorder/recorder.h"

/* ---- Modules: the layers of a model ---- */

/* A module as the spool describes it. 0 is none. In the child of a fork, those of the parent mean nothing. */
typedef spool_ref module_ref;

/* `key` tells the module from all others that are alive. `path` leads to it from the outermost, which is its `model`.
 */
void recorder_name_module(uint64_t key, const char *path, const char *class_name, const char *model);
void recorder_forget_module(uint64_t key);
/* Takes no lock, and may give 0 for a module that has a name. */
module_ref recorder_peek_module(uint64_t key);
/* The first of these that has a name. */
module_ref recorder_find_module(const uint64_t *keys, size_t count);

/* ---- Tensors ---- */

struct tensor_form {
    struct shape shape;
    uint8_t element_type;
};

/* What is known as a tensor is allocated. */
struct tensor_birth {
    struct tensor_form form;
    enum job_phase phase; /* of the thread that allocates it */
    module_ref module;    /* if it is 0, the first of the keys that has a name */
    const uint64_t *module_keys;
    size_t module_key_count;
};

/* Says what the live block that starts at this address is for, unless a use that outranks this one is known.
 * `name` may be NULL and `module_key` 0. Gives whether there is such a block, and it lacks a shape. */
bool recorder_tensor_use(uint64_t address, enum tensor_use use, const char *name, uint64_t module_key);
/* Ignored unless such a tensor fills the block, rounding aside. */
void recorder_tensor_form(uint64_t address, const struct tensor_form *form);
/* Whether a tensor is live that an optimizer has made since the last such call. */
bool recorder_optimizer_kept_tensors(void);

/* ---- Phases ---- */

/* A phase of the job begins, and ends the one before. `module` is that of a forward pass. */
void recorder_begin_phase(enum job_phase phase, unsigned flags, module_ref module);
