#include <ctype.h>

#include "base/text.h"
#include "frameworks/cpp_names.h"
#include "frameworks/framework.h"
#include "frameworks/pytorch_purposes.h"
#include "frameworks/pytorch_settings.h"
#include "profile/pools.h"

#define AUTOGRAD "torch::autograd::"

/* `text` without `prefix`, or NULL if it does not start with that. */
static const char *after(const char *text, const char *prefix) {
    return text_starts(text, prefix) ? text + strlen(prefix) : NULL;
}

static const char *identifier_at(const char *text, struct arena *arena) {
    size_t length = 0;
    while ((isalnum((unsigned char)text[length]) || text[length] == '_') &&
           !text_starts(text + length, "_apply_functional"))
        length++;
    return arena_copy(arena, text, length);
}

/* `name` is that of a function inside PyTorch's autograd namespace. */
static const char *node_of_native(const char *name, struct arena *arena) {
    if (text_starts(name, "AccumulateGrad::"))
        return "AccumulateGrad (parameters' gradients)";
    if (text_starts(name, "Engine::evaluate_function"))
        return "gradients being reshaped or summed";
    if (text_starts(name, "InputBuffer::add"))
        return "sum of gradients";
    if (text_starts(name, "CppNode::apply") || text_is(name, "PyNode::apply"))
        return "custom function";
    const char *generated = after(name, "generated::");
    const char *node = identifier_at(generated ? generated : name, arena);
    if (text_is(node, "CopyBackwards") || text_is(node, "CopySlices") || (generated && strstr(node, "Backward")))
        return node;
    return NULL;
}

static const char *backward_node(const char *function, struct arena *arena) {
    const char *traced = after(function, "autograd::engine::evaluate_function: ");
    if (traced)
        return text_starts(traced, AUTOGRAD) ? after(traced, AUTOGRAD) : traced;
    if (!strstr(function, AUTOGRAD))
        return NULL;
    const char *native = after(cpp_short_name(function, arena), AUTOGRAD);
    return native ? node_of_native(native, arena) : NULL;
}

/* How long a name is without the overload at its end, which C++ adds as in add_Tensor and lstm_input. These are the
 * overloads of the operators that allocate much; a rarer one stays. */
static size_t length_without_overload(const char *name) {
    static const char *const overloads[] = {"_out",     "_grad_input", "_dtype_layout", "_memory_format", "_dtype",
                                            "_device",  "_other",      "_int",          "_dim",           "_vec",
                                            "_default", "_generator",  "_correction",   "_tensor_lr",     "_stable",
                                            "_padding", "_start_step", "_start",        "_low",           "_src"};
    static const char *const recurrent[] = {"lstm_", "gru_", "rnn_tanh_", "rnn_relu_", NULL};
    size_t length = strlen(name);
    if (text_starts_any(name, recurrent) && (text_ends(name, "_input") || text_ends(name, "_data")))
        return (size_t)(strrchr(name, '_') - name);
    for (size_t at = 1; name[at]; at++)
        if (name[at] == '_' && isupper((unsigned char)name[at + 1]))
            return at;
    for (size_t i = 0; i < COUNT_OF(overloads); i++)
        if (text_ends(name, overloads[i]) && length > strlen(overloads[i]))
            return length - strlen(overloads[i]);
    return length;
}

/* An overload's name may have several parts, as in sum_dim_IntList. */
static const char *without_overload(const char *name, struct arena *arena) {
    while (length_without_overload(name) < strlen(name))
        name = arena_copy(arena, name, length_without_overload(name));
    return name;
}

static const char *operator_name(const char *function, bool is_span, struct arena *arena) {
    if (is_span)
        return strstr(function, "::") ? function : NULL;
    const char *dispatched = after(function, "at::_ops::");
    return dispatched ? arena_format(arena, "aten::%s", without_overload(identifier_at(dispatched, arena), arena))
                      : NULL;
}

static bool is_in_backward(const char *function, const char *file) {
    /* The last is from the note on a block that has no stack. */
    static const char *const engine[] = {"autograd::Engine::", "autograd::engine::", "as in backward", NULL};
    static const char *const hooks[] = {"grad",
                                        "_engine_run_backward",
                                        "recompute_fn",
                                        "_pre_backward_hook",
                                        "_post_backward_hook",
                                        "pre_backward",
                                        "post_backward",
                                        NULL};
    return text_has_any(function, engine) || text_is(function, "backward") ||
           (strstr(file, "torch/") && text_is_any(function, hooks));
}

static bool is_in_setup(const char *function, const char *file) {
    static const char *const of_modules[] = {"__init__", "_apply", "load_state_dict", NULL};
    static const char *const of_sharding[] = {"fully_shard", "reset_sharded_param", "parallelize_module",
                                              "distribute_module", NULL};
    if (strstr(file, "nn/modules/"))
        return text_is_any(function, of_modules);
    if (strstr(file, "torch/distributed/"))
        return text_is_any(function, of_sharding) || (strstr(file, "/fsdp/") && text_is(function, "__init__"));
    return text_ends(file, "torch/nn/parameter.py") && text_is(function, "__deepcopy__");
}

static unsigned traits(const char *function, const char *file) {
    static const char *const step_wrappers[] = {"/optimizer.py", "/lr_scheduler.py", NULL};
    static const char *const workspace[] = {"Workspace", "BlasHandle", NULL};
    if (is_in_backward(function, file))
        return IN_BACKWARD;
    if (text_is(function, "zero_grad") || text_starts(function, "Optimizer.zero_grad"))
        return IN_ZERO_GRAD;
    if (strstr(file, "torch/optim/"))
        return text_has_any(file, step_wrappers) ? IN_OPTIMIZER : IN_OPTIMIZER | MAY_CALL_CLOSURE;
    if (text_starts(function, "Optimizer.step"))
        return IN_OPTIMIZER;
    if (text_is(function, "closure") || text_is(function, "_wrap_closure"))
        return IN_CLOSURE;
    if ((strstr(file, "nn/modules/") && text_is(function, "_call_impl")) || text_starts(function, "nn.Module: "))
        return IN_MODULE_CALL;
    if (is_in_setup(function, file))
        return IN_MODULE_SETUP;
    return text_has_any(function, workspace) ? IN_WORKSPACE : 0;
}

/* Asked for, or in use. Where a platform lacks them, asking again would not help either. */
static bool has_expandable_segments(const struct profile *profile, const struct device *device) {
    const struct pool *pool = pools_with_model(device);
    struct allocator_settings asked = {0};
    struct allocator_settings in_force;
    struct error ignored;
    if (pool)
        allocator_settings_parse(&asked, profile_text(profile, pool->settings), &ignored);
    allocator_settings_of(profile, device, &in_force, &ignored);
    return asked.expandable || in_force.expandable;
}

static const char *advice_on_holes(const struct profile *profile, const struct device *device) {
    if (has_expandable_segments(profile, device))
        return "allocate long-lived tensors first, and on fewer streams";
    return "PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True, or allocate long-lived tensors first";
}

static const char *advice_on_reserve(const struct profile *profile, const struct device *device) {
    if (has_expandable_segments(profile, device))
        return "allocate a tensor that grows once, at its full size, and long-lived tensors first";
    return "PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True; to see what that would save, run memprof whatif FILE "
           "--allocator expandable_segments:True";
}

static const char *advice_on_leak(const struct profile *profile, const struct leak_scene *scene) {
    (void)profile;
    if (scene->is_of_graphs && scene->is_inference)
        return "run this loop under torch.no_grad(); each result that is kept now keeps the activations behind it";
    if (scene->is_of_graphs)
        return "call .detach() on what a step keeps or hands on to the next, such as a hidden state, or .item() on a "
               "number; each now keeps the activations behind it";
    if (scene->is_kv_cache)
        return "drop each request's key-value cache once it is answered, or cut it to a fixed length";
    if (scene->is_on_cpu)
        return "keep only what you need from each step, or only the latest, as in a deque(maxlen=N)";
    return "move what you keep from each step off the GPU with .detach().cpu(), or keep only the latest, as in a "
           "deque(maxlen=N)";
}

const struct framework pytorch_framework = {
    .name = "PyTorch",
    .plumbing_modules = TEXTS("libtorch", "libc10", "libshm."),
    .plumbing_prefixes = TEXTS("c10::", "at::", "torch::"),
    .plumbing_paths = TEXTS("torchinductor_", "<eval_with_key>", "/.triton/"),
    .plumbing_packages =
        TEXTS("torch/nn/modules/module.py", "torch/nn/modules/container.py", "torch/optim/optimizer.py",
              "torch/optim/lr_scheduler.py", "torch/autograd/", "torch/utils/_", "torch/amp/",
              "torch/cuda/amp/autocast", "torch/_", "torch/fx/", "torch/overrides.py", "torch/profiler/", "torch/jit/",
              "torch/distributed/elastic/", "torch/multiprocessing/", "deepspeed/utils/nvtx.py"),
    .package = "torch/",
    .checkout = "/pytorch/",
    .backward_node = backward_node,
    .operator_name = operator_name,
    .traits = traits,
    .purpose = pytorch_purpose,
    .node_entry = "::apply(",
    .advice_on_leak = advice_on_leak,
    .owner = OWNER_PYTORCH,
    .allocator_module = "libc10",
    .rounding_bytes = 512,
    .advice_on_holes = advice_on_holes,
    .advice_on_reserve = advice_on_reserve,
    .advice_on_private_pools = "delete the CUDA graph or MemPool once it is no longer needed, or let graphs share one "
                               "pool: torch.cuda.graph(graph, pool=other.pool())",
    .advice_on_refills = "take empty_cache() out of the loop",
};
