#include "analysis/naming/frames.h"

#include <ctype.h>
#include <fnmatch.h>

#include "base/buffer.h"
#include "base/text.h"

// clang-format off
static const char *const plumbing_modules[] = {
    "libmemprof.", "libOpenCL.", "libpocl", "libnvidia-", "libigdrcl.", "libamdocl", "libcuda.", "libcudart", "libcupti",
    "libamdhip64", "libhsa-runtime", "librocprofiler", "libtorch", "libc10", "libshm.", "libc.", "libc-", "ld-linux",
    "ld-2.", "libpthread", "libdl.", "libstdc++", "libc++", "libgcc_s", "libgomp", "libomp", "libiomp", "libffi",
    "libasan", "libtsan", "libpython", "python", "_ctypes.", "_cffi_backend.", "linux-vdso", NULL};
/* Runtimes and wrappers that are compiled into the program. */
static const char *const plumbing_functions[] = {
    "__cudart", "libcudart_static", "__device_stub", "__wrapper__device_stub", "std::", "__gnu_cxx::", "thrust::", "cub::",
    "cl::", "memprof::", "c10::", "at::", "torch::", "pybind11::", "__libc_", "_dl_", "[generated code]", NULL};
static const char *const plumbing_names[] = {"_start", "clone", "clone3", "start_thread", NULL};
static const char *const plumbing_headers[] = {
    "/usr/include/", "/include/c++/", "/include/cuda_runtime", "/include/hip/", "/include/crt/", "/include/CL/", "/rustc/", NULL};
static const char *const library_folders[] = {
    "/usr/lib", "/lib/", "/lib64/", "/usr/local/lib", "/usr/local/cuda", "/opt/rocm", "/opt/conda/", "/nix/store/", NULL};
static const char *const package_folders[] = {"site-packages/", "dist-packages/", "site-packages\\", NULL};
static const char *const environment_folders[] = {"/envs/", "conda3/lib/", "forge3/lib/", "/huggingface/modules/", NULL};

static const char *const generated_scripts[] = {"torchinductor_", "<eval_with_key>", "<frozen ", "<built-in", "<@beartype", "/.triton/", NULL};
static const char *const memprofs_scripts[] = {"memprof/_operators.py", "memprof/_frameworks.py", NULL};
static const char *const standard_library[] = {"/lib/python", "/lib64/python", "\\Lib\\", "\\lib\\", NULL};
static const char *const hosts_of_scripts[] = {
    "ipykernel", "IPython/", "traitlets/", "tornado/", "_pytest/", "pluggy/", "debugpy/", "click/", "typer/", "hydra/",
    "fire/", "absl/", "memprof/", "accelerate/hooks.py", "accelerate/utils/operations.py", "transformers/utils/",
    "transformers/modeling_layers.py", "deepspeed/utils/nvtx.py", "jaxtyping/", "einops/", "pytools/", NULL};
static const char *const torch_plumbing[] = {
    "torch/nn/modules/module.py", "torch/nn/modules/container.py", "torch/optim/optimizer.py", "torch/optim/lr_scheduler.py",
    "torch/autograd/", "torch/utils/_", "torch/amp/", "torch/cuda/amp/autocast", "torch/_", "torch/fx/", "torch/overrides.py",
    "torch/profiler/", "torch/jit/", "torch/distributed/elastic/", "torch/multiprocessing/", NULL};
// clang-format on

static bool matches_any(const char *const *patterns, const char *const texts[3]) {
    bool matches = false;
    for (; patterns && *patterns && !matches; patterns++) {
        char *anywhere = xformat("*%s*", *patterns);
        for (size_t i = 0; i < 3; i++)
            matches |= texts[i][0] && (strstr(texts[i], *patterns) || fnmatch(anywhere, texts[i], 0) == 0);
        free(anywhere);
    }
    return matches;
}

/* The path inside the folder of installed packages, with forward slashes; NULL if the file is not in one. */
static char *package_path(const char *file) {
    const char *inside = text_starts(file, "torch/") ? file : NULL; /* traces give paths from that folder on */
    for (const char *const *folder = package_folders; *folder; folder++)
        if (strstr(file, *folder))
            inside = strstr(file, *folder) + strlen(*folder);
    if (!inside && strstr(file, "/pytorch/torch/"))
        inside = strstr(file, "/pytorch/torch/") + strlen("/pytorch/");
    char *path = inside ? xstrdup(inside) : NULL;
    for (char *at = path; at && (at = strchr(at, '\\'));)
        *at = '/';
    return path;
}

static enum frame_role script_role(const char *file) {
    if (!file[0] || text_has_any(file, generated_scripts) || text_has_any(file, memprofs_scripts))
        return ROLE_PLUMBING;
    char *package = package_path(file);
    enum frame_role role = text_has_any(file, standard_library)    ? ROLE_PLUMBING
                           : strstr(file, "/huggingface/modules/") ? ROLE_LIBRARY
                                                                   : ROLE_OWN;
    if (package)
        role = text_starts_any(package, hosts_of_scripts) || text_starts_any(package, torch_plumbing) ? ROLE_PLUMBING
               : text_starts(package, "torch/")                                                       ? ROLE_FRAMEWORK
                                                                                                      : ROLE_LIBRARY;
    free(package);
    return role;
}

/* cudaMalloc, hipMalloc and their like, which a static runtime puts in the program itself. */
static bool is_runtime_call(const char *name, const char *file) {
    size_t prefix = text_starts(name, "cuda") ? 4 : text_starts(name, "hip") ? 3 : 0;
    return prefix && isupper((unsigned char)name[prefix]) && !file[0];
}

static enum frame_role native_role(const char *name, const char *file, const char *module) {
    struct arena arena = {0};
    name = frame_short_name(name, &arena);
    bool is_plumbing = text_starts_any(text_base_name(module), plumbing_modules) ||
                       text_starts_any(name, plumbing_functions) || text_is_any(name, plumbing_names) ||
                       text_has_any(file, plumbing_headers) || is_runtime_call(name, file);
    arena_free(&arena);
    /* PyTorch's snapshots name no module, and nearly all their native frames are its own or the interpreter's. */
    if (is_plumbing || !module[0])
        return ROLE_PLUMBING;
    bool is_library = strstr(text_base_name(module), ".so") &&
                      (text_starts_any(module, library_folders) || text_has_any(module, package_folders) ||
                       text_has_any(module, environment_folders));
    return is_library ? ROLE_LIBRARY : ROLE_OWN;
}

enum frame_role frame_role(const struct profile *profile, const struct frame *frame, const struct frame_rules *rules) {
    const char *const texts[] = {profile_text(profile, frame->name), profile_text(profile, frame->file),
                                 profile_text(profile, frame->module)};
    if (frame->flags & FRAME_NOTE)
        return ROLE_PLUMBING;
    if (rules && matches_any(rules->skip, texts))
        return ROLE_PLUMBING;
    if (rules && matches_any(rules->own, texts))
        return ROLE_OWN;
    if (frame->flags & FRAME_SPAN)
        return ROLE_PLUMBING;
    return frame->flags & FRAME_PYTHON ? script_role(texts[1]) : native_role(texts[0], texts[1], texts[2]);
}

/* How much of `at` is an operator's name, whose brackets are not brackets. */
static size_t operator_length(const char *at) {
    if (!text_starts(at, "operator") || isalnum((unsigned char)at[8]) || at[8] == '_')
        return 0;
    if (text_starts(at + 8, "()"))
        return 10;
    return 8 + (at[8] == ' ' ? strcspn(at + 8, "(<") : strspn(at + 8, "<>=!+-*/%&|^~[],"));
}

const char *frame_short_name(const char *name, struct arena *arena) {
    if (!strpbrk(name, "(<") || name[0] == '<')
        return name;
    struct buffer kept = {0};
    int depth = 0;
    for (const char *at = name; *at; at++) {
        size_t skip = depth ? 0 : operator_length(at);
        if (skip) {
            buffer_add(&kept, at, skip);
            at += skip - 1;
        } else if (text_starts(at, "(anonymous namespace)::")) {
            at += strlen("(anonymous namespace)::") - 1;
        } else if (strchr("<([", *at)) {
            depth++;
        } else if (strchr(">)]", *at)) {
            depth -= depth > 0;
        } else if (!depth && *at == ' ') {
            /* What came before was the return type, unless only qualifiers follow. */
            size_t qualifier = text_starts(at, " const")                                        ? 6
                               : text_starts(at, " &") || text_starts(at, " [") || at[1] == '<' ? 1
                                                                                                : 0;
            kept.count = qualifier || strchr("&(", at[1]) ? kept.count : 0;
            at += qualifier ? qualifier - 1 : 0;
        } else if (!depth && *at != '&') {
            vec_push(&kept, *at);
        }
    }
    const char *short_name = kept.count ? arena_copy(arena, kept.items, kept.count) : name;
    vec_free(&kept);
    return short_name;
}

/* Names such as these mean little without their folder. */
static const char *file_label(const char *file, struct arena *arena) {
    const char *name = text_base_name(file);
    if (strstr(file, "/ipykernel_"))
        return arena_format(arena, "cell %s", name);
    if (name[0] != '_' || name - file < 2)
        return name;
    const char *folder = name - 1;
    while (folder > file && folder[-1] != '/' && folder[-1] != '\\')
        folder--;
    return folder;
}

const char *frame_label(const struct profile *profile, const struct frame *frame, struct arena *arena) {
    const char *name = profile_text(profile, frame->name),
               *module = text_base_name(profile_text(profile, frame->module));
    if (!(frame->flags & (FRAME_PYTHON | FRAME_NOTE | FRAME_SPAN)))
        name = frame_short_name(name, arena);
    if (frame->file && frame->line)
        return arena_format(arena, "%s:%u %s", file_label(profile_text(profile, frame->file), arena), frame->line,
                            name);
    if (!module[0] || text_starts(name, module))
        return name;
    return arena_format(arena, "%s @0x%llx", name, (unsigned long long)frame->offset);
}

static const char *identifier_at(const char *text, struct arena *arena) {
    size_t length = 0;
    while ((isalnum((unsigned char)text[length]) || text[length] == '_') &&
           !text_starts(text + length, "_apply_functional"))
        length++;
    return arena_copy(arena, text, length);
}

const char *frame_autograd_node(const struct profile *profile, const struct frame *frame, struct arena *arena) {
    static const char *const named_nodes[] = {"CopyBackwards", "CopySlices", NULL};
    static const char traced[] = "autograd::engine::evaluate_function: ", native[] = "torch::autograd::";
    const char *name = profile_text(profile, frame->name);
    if (text_starts(name, traced))
        return name + strlen(traced) + (text_starts(name + strlen(traced), native) ? strlen(native) : 0);
    if (!strstr(name, native))
        return NULL;
    name = frame_short_name(name, arena);
    if (!text_starts(name, native))
        return NULL;
    name += strlen(native);
    if (text_starts(name, "AccumulateGrad::"))
        return "AccumulateGrad (parameters' gradients)";
    if (text_starts(name, "Engine::evaluate_function"))
        return "gradients being reshaped or summed";
    if (text_starts(name, "InputBuffer::add"))
        return "sum of gradients";
    if (text_starts(name, "CppNode::apply") || text_is(name, "PyNode::apply"))
        return "custom function";
    const char *node = identifier_at(name + (text_starts(name, "generated::") ? strlen("generated::") : 0), arena);
    return text_is_any(node, named_nodes) || (text_starts(name, "generated::") && strstr(node, "Backward")) ? node
                                                                                                            : NULL;
}

const char *frame_operator(const struct profile *profile, const struct frame *frame, struct arena *arena) {
    const char *name = profile_text(profile, frame->name);
    if (frame->flags & FRAME_SPAN)
        return strstr(name, "::") ? name : NULL;
    return text_starts(name, "at::_ops::")
               ? arena_format(arena, "aten::%s", identifier_at(name + strlen("at::_ops::"), arena))
               : NULL;
}
