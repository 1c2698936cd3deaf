/* We interpose the function that parses them. The environment would not do: PyTorch reads it once, at a moment that
 * depends on the release, and scripts set it before and after. It stands in only where that call cannot be heard. */
#include "capture/backends/torch/settings.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/numbers.h"
#include "base/text.h"
#include "capture/stacks/loader.h"

#define STRING "RKNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEE"
#define PARSE "_ZN3c1016CachingAllocator26AcceleratorAllocatorConfig9parseArgsE" STRING
/* Releases that lack that one pass only changes through these. */
#define OLD_CUDA_SET "_ZN3c104cuda20CUDACachingAllocator20setAllocatorSettingsE" STRING
#define OLD_HIP_SET "_ZN3c103hip19HIPCachingAllocator20setAllocatorSettingsE" STRING

#define FRACTION_KEY "per_process_memory_fraction"

enum { MOST_TEXT_BYTES = 2048 };

/* The start of a std::string. */
struct cpp_string {
    const char *text;
};

static struct {
    pthread_mutex_t lock;
    _Atomic uint64_t version; /* 0 until there is a text */
    char text[MOST_TEXT_BYTES];
} settings = {.lock = PTHREAD_MUTEX_INITIALIZER};

static struct device_settings {
    uint64_t recorded_version;
    double fraction; /* 0 until it is known */
} devices[SPOOL_MAX_DEVICES];

static void append(char *text, const char *setting, size_t setting_size) {
    size_t size = strlen(text);
    if (setting_size)
        snprintf(text + size, MOST_TEXT_BYTES - size, "%s%.*s", size ? "," : "", (int)setting_size, setting);
}

/* A new text takes the allocator back to its defaults, but for two settings that last until they are named again. */
static void replace_text(const char *new_text) {
    static const char *const lasting_keys[] = {"expandable_segments", "large_segment_size_mb"};
    char text[MOST_TEXT_BYTES] = "";
    for (size_t i = 0; i < COUNT_OF(lasting_keys); i++) {
        const char *old_setting = strstr(settings.text, lasting_keys[i]);
        if (old_setting && !strstr(new_text, lasting_keys[i]))
            append(text, old_setting, strcspn(old_setting, ","));
    }
    append(text, new_text, strlen(new_text));
    if (settings.version && text_is(text, settings.text))
        return;
    memcpy(settings.text, text, sizeof text);
    settings.version++;
}

static bool is_exported(const char *library_name, const char *name) {
    void *library = loader_find(library_name);
    return library && loader_symbol(library, name);
}

static const char *text_from_environment(void) {
    bool is_old_release = is_exported("libc10_cuda.so", OLD_CUDA_SET) || is_exported("libc10_hip.so", OLD_HIP_SET);
    /* We would have heard it, had PyTorch found one. */
    if (!is_old_release && is_exported("libc10.so", PARSE) && loader_interposes(PARSE) && !loader_has_rebound())
        return NULL;
    const char *text = getenv("PYTORCH_CUDA_ALLOC_CONF");
    if (!text && loader_has("libc10_hip.so"))
        text = getenv("PYTORCH_HIP_ALLOC_CONF");
    if (!text && !is_old_release)
        text = getenv("PYTORCH_ALLOC_CONF");
    return text;
}

static void read_environment_if_unheard(void) {
    if (settings.version)
        return;
    const char *text = text_from_environment();
    pthread_mutex_lock(&settings.lock);
    if (!settings.version)
        replace_text(text ? text : "");
    pthread_mutex_unlock(&settings.lock);
}

/* A hook calls this after the real function, which throws if it refuses the text. */
void torch_settings_hear(const char *text) {
    pthread_mutex_lock(&settings.lock);
    replace_text(text);
    pthread_mutex_unlock(&settings.lock);
}

EXPORTED void parse_settings(void *config, const struct cpp_string *text) __asm__(PARSE);
void parse_settings(void *config, const struct cpp_string *text) {
    void (*real)(void *, const struct cpp_string *) =
        (__typeof__(real))loader_real_for(__builtin_return_address(0), "libc10.so", PARSE);
    if (real)
        real(config, text);
    torch_settings_hear(text->text);
}

static void set_in_old_release(void *real, const struct cpp_string *text) {
    read_environment_if_unheard();
    if (real)
        ((void (*)(const struct cpp_string *))real)(text);
    torch_settings_hear(text->text);
}

EXPORTED void set_cuda_settings(const struct cpp_string *text) __asm__(OLD_CUDA_SET);
void set_cuda_settings(const struct cpp_string *text) {
    set_in_old_release(loader_real_for(__builtin_return_address(0), "libc10_cuda.so", OLD_CUDA_SET), text);
}

EXPORTED void set_hip_settings(const struct cpp_string *text) __asm__(OLD_HIP_SET);
void set_hip_settings(const struct cpp_string *text) {
    set_in_old_release(loader_real_for(__builtin_return_address(0), "libc10_hip.so", OLD_HIP_SET), text);
}

void torch_settings_set_fraction(struct device_key device, double fraction) {
    struct device_settings *own = &devices[device.index];
    if (own->fraction != fraction)
        *own = (struct device_settings){.fraction = fraction};
}

/* Whole billionths, since the program's locale may write a fraction with a comma. */
static void append_fraction(char *text, double fraction) {
    enum { BILLION = 1000000000 };
    uint64_t billionths = (uint64_t)(fraction * BILLION + 0.5);
    char setting[64];
    size_t size = (size_t)snprintf(setting, sizeof setting, FRACTION_KEY ":%u.%09u", (unsigned)(billionths / BILLION),
                                   (unsigned)(billionths % BILLION));
    while (setting[size - 1] == '0' && setting[size - 2] != '.')
        size--;
    append(text, setting, size);
}

static __attribute__((noinline)) void record(struct device_key device, struct device_settings *own) {
    KEEP_ERRNO;
    read_environment_if_unheard();
    char text[MOST_TEXT_BYTES];
    pthread_mutex_lock(&settings.lock);
    memcpy(text, settings.text, sizeof text);
    own->recorded_version = settings.version;
    pthread_mutex_unlock(&settings.lock);
    /* The device's own fraction overrides any in the text. */
    if (own->fraction > 0 && (own->fraction < 1 || strstr(text, FRACTION_KEY)))
        append_fraction(text, own->fraction);
    recorder_pool_settings(device, text);
}

void torch_settings_follow(struct device_key device) {
    struct device_settings *own = &devices[device.index];
    if (!own->recorded_version || own->recorded_version != settings.version)
        record(device, own);
}

void torch_settings_forked(void) {
    settings.lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
}
