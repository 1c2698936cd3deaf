#include "frameworks/recognize.h"

#include <ctype.h>
#include <strings.h>

#include "base/text.h"
#include "frameworks/cpp_names.h"
#include "frameworks/inductor.h"
#include "frameworks/python_source.h"
#include "frameworks/pytorch_calls.h"

/* Where systems and package managers install code. */
static const char *const library_folders[] = {"/usr/lib",       "/lib/",           "/lib64/",
                                              "/usr/local/lib", "/usr/local/cuda", "/opt/rocm",
                                              "/opt/conda/",    "/nix/store/",     NULL};
static const char *const environment_folders[] = {"/envs/", "conda3/lib/", "forge3/lib/", NULL};
static const char *const package_folders[] = {"site-packages/", "dist-packages/", NULL};
static const char *const standard_library[] = {"/lib/python", "/lib64/python", NULL};

/* Every list spells its paths with slashes. A path from Windows is copied into the arena and spelled so too. */
static const char *with_slashes(const char *path, struct arena *arena) {
    if (!strchr(path, '\\'))
        return path;
    char *copy = arena_copy(arena, path, strlen(path));
    for (char *at = strchr(copy, '\\'); at; at = strchr(at, '\\'))
        *at = '/';
    return copy;
}

/* On Windows the standard library is the folder Lib, or lib, of an installation or of a conda environment. A project
 * may have a folder of that name too, so the one above it decides. */
static bool is_windows_standard_library(const char *path) {
    static const char *const installations[] = {"python",    "cpython",   "anaconda",
                                                "miniconda", "miniforge", "mambaforge"};
    const char *library = strcasestr(path, "\\lib\\");
    const char *parent = library ? memrchr(path, '\\', (size_t)(library - path)) : NULL;
    if (!parent)
        return false;
    for (size_t i = 0; i < COUNT_OF(installations); i++)
        if (strncasecmp(parent + 1, installations[i], strlen(installations[i])) == 0)
            return true;
    const char *environments = strstr(path, "\\envs\\");
    return text_starts(library, "\\Lib\\") || (environments && environments + strlen("\\envs") == parent);
}

typedef bool text_matcher(const char *text, text_list list);

/* Whether the list at `list_offset` matches the text, in any framework. */
static bool any_list_matches(size_t list_offset, text_matcher *matches, const char *text) {
    for (const struct framework *const *each = frameworks; *each; each++) {
        text_list list = *(const text_list *)((const char *)*each + list_offset);
        if (list && matches(text, list))
            return true;
    }
    return false;
}

#define ANY(list, matches, text) any_list_matches(offsetof(struct framework, list), matches, text)

/* The part of a path inside a framework's source tree, or NULL. */
static const char *inside_checkout(const struct framework *framework, const char *file) {
    if (!framework->checkout || !framework->package)
        return NULL;
    const char *checkout = strstr(file, framework->checkout);
    for (; checkout; checkout = strstr(checkout + 1, framework->checkout))
        if (text_starts(checkout + strlen(framework->checkout), framework->package))
            return checkout + strlen(framework->checkout);
    return NULL;
}

/* The part of a path inside the folder of installed packages, or NULL. */
static const char *inside_packages(const char *file) {
    const char *inside = NULL;
    for (text_list folder = package_folders; *folder; folder++)
        if (strstr(file, *folder))
            inside = strstr(file, *folder) + strlen(*folder);
    for (const struct framework *const *each = frameworks; *each && !inside; each++) {
        /* Traces give paths from that folder on. */
        bool is_relative = (*each)->package && text_starts(file, (*each)->package);
        inside = is_relative ? file : inside_checkout(*each, file);
    }
    return inside;
}

static enum frame_role package_role(const char *path) {
    enum frame_role role = ROLE_LIBRARY;
    for (const struct framework *const *each = frameworks; *each; each++)
        if ((*each)->package && text_starts(path, (*each)->package))
            role = ROLE_FRAMEWORK;
    if (ANY(plumbing_packages, text_starts_any, path))
        role = ROLE_PLUMBING;
    return role;
}

static enum frame_role script_role(const char *written, struct arena *arena) {
    const char *file = with_slashes(written, arena);
    if (!file[0] || ANY(plumbing_paths, text_has_any, file) || inductor_wrote(file))
        return ROLE_PLUMBING;
    if (python_is_generated(file))
        return ROLE_GENERATED;
    const char *inside = inside_packages(file);
    if (inside)
        return package_role(inside);
    if (text_has_any(file, standard_library) || is_windows_standard_library(written))
        return ROLE_PLUMBING;
    return ANY(library_paths, text_has_any, file) ? ROLE_LIBRARY : ROLE_OWN;
}

/* cudaMalloc, hipMalloc and their like, which a static runtime puts in the program itself. */
static bool is_api_call(const char *function, text_list prefixes) {
    for (; *prefixes; prefixes++)
        if (text_starts(function, *prefixes) && isupper((unsigned char)function[strlen(*prefixes)]))
            return true;
    return false;
}

static bool is_plumbing_function(const char *function, const char *file) {
    struct arena arena = {0};
    const char *name = cpp_short_name(function, &arena);
    bool is_plumbing = ANY(plumbing_prefixes, text_starts_any, name) || ANY(plumbing_functions, text_is_any, name) ||
                       (!file[0] && ANY(call_prefixes, is_api_call, name));
    arena_free(&arena);
    return is_plumbing;
}

static bool is_installed_library(const char *module) {
    return strstr(text_base_name(module), ".so") &&
           (text_starts_any(module, library_folders) || text_has_any(module, package_folders) ||
            text_has_any(module, environment_folders) || ANY(library_paths, text_has_any, module));
}

static enum frame_role native_role(const char *function, const char *file, const char *module) {
    /* PyTorch's snapshots often name no module, and nearly all their native frames are its own or the interpreter's. */
    if (!module[0])
        return ROLE_PLUMBING;
    if (ANY(plumbing_modules, text_starts_any, text_base_name(module)) || ANY(plumbing_headers, text_has_any, file) ||
        is_plumbing_function(function, file))
        return ROLE_PLUMBING;
    const char *inside = inside_packages(module);
    if (inside && package_role(inside) == ROLE_PLUMBING)
        return ROLE_PLUMBING;
    return is_installed_library(module) ? ROLE_LIBRARY : ROLE_OWN;
}

enum frame_role recognize_role(const struct profile *profile, const struct frame *frame) {
    if (frame->flags & (FRAME_NOTE | FRAME_SPAN))
        return ROLE_PLUMBING;
    const char *file = profile_text(profile, frame->file);
    if (!(frame->flags & FRAME_PYTHON))
        return native_role(profile_text(profile, frame->name), file, profile_text(profile, frame->module));
    struct arena arena = {0};
    enum frame_role role = script_role(file, &arena);
    arena_free(&arena);
    return role;
}

/* Python 3.11 and later say Module._apply where PyTorch's snapshots say _apply. A name with a space in it, such as a
 * trace's "nn.Module: Linear_0", is no function's. */
static const char *without_qualifiers(const char *function) {
    const char *dot = strrchr(function, '.');
    return dot && !strchr(function, ' ') ? dot + 1 : function;
}

unsigned recognize_traits(const struct profile *profile, const struct frame *frame) {
    struct arena arena = {0};
    const char *function = profile_text(profile, frame->name);
    if (frame->flags & FRAME_PYTHON)
        function = without_qualifiers(function);
    const char *file = with_slashes(profile_text(profile, frame->file), &arena);
    unsigned traits = 0;
    for (const struct framework *const *each = frameworks; *each && !traits; each++)
        if ((*each)->traits && !(frame->flags & FRAME_BLOCK_NAME))
            traits = (*each)->traits(function, file);
    arena_free(&arena);
    return traits;
}

enum frame_purpose recognize_purpose(const struct profile *profile, const struct frame *frame) {
    struct arena arena = {0};
    const char *function = profile_text(profile, frame->name);
    const char *file = with_slashes(profile_text(profile, frame->file), &arena);
    if (!(frame->flags & FRAME_PYTHON))
        function = cpp_short_name(function, &arena);
    enum frame_purpose purpose = PURPOSE_NONE;
    for (const struct framework *const *each = frameworks; *each && purpose == PURPOSE_NONE; each++)
        if ((*each)->purpose && !(frame->flags & FRAME_BLOCK_NAME))
            purpose = (*each)->purpose(function, file);
    arena_free(&arena);
    return purpose;
}

const char *recognize_backward_node(const struct profile *profile, const struct frame *frame, struct arena *arena) {
    const char *node = NULL;
    for (const struct framework *const *each = frameworks; *each && !node; each++)
        if ((*each)->backward_node)
            node = (*each)->backward_node(profile_text(profile, frame->name), arena);
    return node;
}

bool recognize_node_entry(const struct profile *profile, const struct frame *frame, struct arena *arena) {
    const char *function = profile_text(profile, frame->name);
    for (const struct framework *const *each = frameworks; *each; each++)
        if ((*each)->node_entry && strstr(function, (*each)->node_entry) && (*each)->backward_node(function, arena))
            return true;
    return false;
}

const char *recognize_operator(const struct profile *profile, const struct frame *frame, struct arena *arena) {
    const char *name = NULL;
    for (const struct framework *const *each = frameworks; *each && !name; each++)
        if ((*each)->operator_name)
            name = (*each)->operator_name(profile_text(profile, frame->name), frame->flags & FRAME_SPAN, arena);
    return name;
}

const char *recognize_pool_library(const struct profile *profile, const struct frame *frame) {
    const char *module = profile_text(profile, frame->module);
    for (const struct framework *const *each = frameworks; *each; each++)
        if ((*each)->hidden_pool_modules && text_has_any(module, (*each)->hidden_pool_modules))
            return (*each)->name;
    return NULL;
}

bool recognize_compiled_code(const struct profile *profile, const struct frame *frame) {
    return inductor_wrote(profile_text(profile, frame->file));
}

bool recognize_compiled_model(const char *module_path) {
    return text_ends(module_path, "_orig_mod");
}

bool recognize_compiled_backward(const struct profile *profile, const struct frame *frame) {
    return inductor_runs_backward(profile_text(profile, frame->name), profile_text(profile, frame->file));
}

const char *recognize_notebook_cell(const char *file, struct arena *arena) {
    /* IPython's terminal says <ipython-input-3-hash>, and Colab ipython-input-3-hash.py or only the hash. */
    const char *name = text_base_name(file);
    const char *start = name[0] == '<' ? name + 1 : name;
    bool is_input = text_starts(start, "ipython-input-");
    if (is_input) {
        const char *number = start + strlen("ipython-input-");
        int digits = (int)strspn(number, "0123456789");
        if (digits && number[digits] == '-')
            return arena_format(arena, "In[%.*s]", digits, number);
    }
    /* A kernel's cells are in a folder such as ipykernel_4242, which is named after its process. */
    const char *folder = strstr(file, "ipykernel_");
    if (is_input || (folder && isdigit((unsigned char)folder[strlen("ipykernel_")])))
        return arena_format(arena, "cell %s", name);
    return NULL;
}

static bool has_function_with(const struct profile *profile, stack_id id, text_list parts) {
    struct id_list stack = profile_stack(profile, id);
    for (size_t i = 0; i < stack.count; i++)
        if (text_has_any(profile_text(profile, profile_frame(profile, stack.ids[i])->name), parts))
            return true;
    return false;
}

bool recognize_generation(const struct profile *profile, stack_id stack) {
    return has_function_with(profile, stack, TEXTS("generate"));
}

bool recognize_concatenation(const struct profile *profile, stack_id stack) {
    return has_function_with(profile, stack, TEXTS("at::_ops::cat::", "aten::cat"));
}

bool recognize_reduction_kernel(const struct profile *profile, stack_id stack) {
    return has_function_with(profile, stack, TEXTS("gpu_reduce_kernel"));
}

bool recognize_tuned_library(const struct profile *profile, const struct frame *frame) {
    return !(frame->flags & FRAME_PYTHON) &&
           text_has_any(profile_text(profile, frame->name), TEXTS("cudnn", "miopen", "cufft"));
}

const char *recognize_advice_on_leak(const struct profile *profile, const struct framework *owner,
                                     const struct leak_scene *scene) {
    for (const struct framework *const *each = frameworks; *each; each++) {
        bool is_library = (*each)->advice_on_leak && (*each)->owner == OWNER_NO_FRAMEWORK;
        const char *advice = is_library ? (*each)->advice_on_leak(profile, scene) : NULL;
        if (advice)
            return advice;
    }
    return owner && owner->advice_on_leak ? owner->advice_on_leak(profile, scene) : NULL;
}

bool recognize_loader_worker(const struct profile *profile) {
    for (stack_id stack = 0; stack < profile->stacks.all.count; stack++)
        if (pytorch_stack_is_of_loader_worker(profile, stack))
            return true;
    return false;
}

bool recognize_built_in(const char *function) {
    return text_starts(function, "<built-in");
}
