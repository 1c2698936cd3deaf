/* Makes two things of each row of calls.h: a function that interposes the call, and a reader of the arguments that
 * ROCprofiler-SDK hands over. */
#include "capture/backends/hip/calls.h"

#include "base/text.h"
#include "capture/backends/gpu/arrays.h"
#include "capture/backends/hip/bracket.h"
#include "capture/backends/hip/each.h"
#include "capture/backends/hip/reader.h"
#include "capture/stacks/loader.h"

struct instantiate_options {
    void *failed_node;
    unsigned long long flags;
};

static uint64_t channel_bytes(const hipChannelFormatDesc *texel, hipExtent extent, unsigned levels, unsigned flags) {
    if (!texel)
        return 0;
    return gpu_array_bytes((uint64_t)texel->x + texel->y + texel->z + texel->w, extent.width, extent.height,
                           extent.depth, levels, flags & (hipArrayLayered | hipArrayCubemap));
}

static uint64_t array_bytes(const HIP_ARRAY_DESCRIPTOR *shape) {
    if (!shape)
        return 0;
    return gpu_array_bytes(gpu_texel_bits(shape->Format, shape->NumChannels), shape->Width, shape->Height, 0, 1, false);
}

static uint64_t volume_bytes(const HIP_ARRAY3D_DESCRIPTOR *shape, unsigned levels) {
    if (!shape)
        return 0;
    return gpu_array_bytes(gpu_texel_bits(shape->Format, shape->NumChannels), shape->Width, shape->Height, shape->Depth,
                           levels, shape->Flags & (hipArrayLayered | hipArrayCubemap));
}

/* Both kinds of launch configuration have two triples and a size before their stream. */
static void *launch_stream(const void *configuration) {
    const struct {
        dim3 grid, block;
        size_t shared_bytes;
        void *stream;
    } *known = configuration;
    return known ? known->stream : NULL;
}

/* Looked up at each call until it is found, since the runtime may be loaded late. */
static void *find_real(void *_Atomic *real, const char *name) {
    if (!*real) {
        KEEP_ERRNO;
        *real = loader_real(HIP_LIBRARY, name);
    }
    return *real;
}

#define PARAMETER(type, name) type name
#define ARGUMENT(type, name) name
#define MEMBER(type, name) type name;
#define FROM_STRUCT(type, name) given->name
#define UNUSED(type, name) (void)name;

#pragma GCC diagnostic ignored "-Wstrict-prototypes"
#pragma GCC diagnostic ignored "-Woverride-init"
#pragma GCC diagnostic ignored "-Wpragmas"

// clang-format off
#define DEFINE_CALL(call, types, ...) \
    static inline struct hip_request describe_##call(EACH_WITH_COMMAS(PARAMETER, types)) { \
        EACH(UNUSED, types) \
        return (struct hip_request){.name = #call, __VA_ARGS__}; \
    } \
    static struct hip_request read_##call(const void *arguments) { \
        const struct { EACH(MEMBER, types) char end; } *given = arguments; \
        (void)given; \
        return describe_##call(EACH_WITH_COMMAS(FROM_STRUCT, types)); \
    } \
    EXPORTED hipError_t hook_##call(EACH_WITH_COMMAS(PARAMETER, types)) __asm__(#call); \
    hipError_t hook_##call(EACH_WITH_COMMAS(PARAMETER, types)) { \
        static void *_Atomic real; \
        if (!find_real(&real, #call)) \
            return hipErrorNotSupported; \
        bool entered = hip_enter(describe_##call(EACH_WITH_COMMAS(ARGUMENT, types))); \
        hipError_t result = ((__typeof__(&hook_##call))real)(EACH_WITH_COMMAS(ARGUMENT, types)); \
        if (entered) \
            hip_exit(result); \
        return result; \
    }
HIP_CALLS(DEFINE_CALL)

#define LIST_CALL(call, ...) {#call, read_##call, (void *)hook_##call},
// clang-format on

static const struct known_call {
    const char *name;
    hip_reader *read;
    void *hook;
} known_calls[] = {HIP_CALLS(LIST_CALL)};

hip_reader *hip_reader_for(const char *name) {
    for (size_t i = 0; i < COUNT_OF(known_calls); i++)
        if (text_is(known_calls[i].name, name))
            return known_calls[i].read;
    return NULL;
}

/* These hand out the runtime's own functions, which would pass us by. Only a function that is the very one that a hook
 * calls is swapped, since a name can stand for another version or for the per-thread twin. */
static hipError_t swap_for_hook(hipError_t result, const char *name, void **function) {
    KEEP_ERRNO;
    for (size_t i = 0; result == hipSuccess && name && function && *function && i < COUNT_OF(known_calls); i++)
        if (strstr(known_calls[i].name, name) && *function == loader_real(HIP_LIBRARY, known_calls[i].name))
            *function = known_calls[i].hook;
    return result;
}

#define DEFINE_LOOKUP(call, types)                                                                                     \
    EXPORTED hipError_t hook_##call(EACH_WITH_COMMAS(PARAMETER, types)) __asm__(#call);                                \
    hipError_t hook_##call(EACH_WITH_COMMAS(PARAMETER, types)) {                                                       \
        static void *_Atomic real;                                                                                     \
        if (!find_real(&real, #call))                                                                                  \
            return hipErrorNotSupported;                                                                               \
        return swap_for_hook(((__typeof__(&hook_##call))real)(EACH_WITH_COMMAS(ARGUMENT, types)), a0, a1);             \
    }
DEFINE_LOOKUP(hipGetProcAddress, (P, P, I, Z, P))
DEFINE_LOOKUP(hipGetDriverEntryPoint, (P, P, Z, P))
DEFINE_LOOKUP(hipGetDriverEntryPoint_spt, (P, P, Z, P))
