/* libFuzzer's target for each reader, chosen by FUZZ_TARGET. What a reader accepts goes on through the answers, the
 * page and the exports, since those trust it. If FUZZ_KEEP is set, the file that an input stands for is saved there. */
#include <glob.h>
#include <sys/mman.h>
#include <unistd.h>

#include "analysis/compare/diff.h"
#include "analysis/findings/findings.h"
#include "analysis/replay/counted.h"
#include "analysis/usage/peak.h"
#include "base/numbers.h"
#include "base/text.h"
#include "bench/plan.h"
#include "export/export.h"
#include "format/config.h"
#include "format/container.h"
#include "format/spool_copy.h"
#include "import/import.h"
#include "profile/pools.h"
#include "profile/schema.h"
#include "render/render.h"
#include "report/fit/fit.h"
#include "report/remedies.h"
#include "report/stats_json.h"
#include "report/summary.h"
#include "symbols/symbols.h"

static char path[32];
static int descriptor;

static void put_file(const void *bytes, size_t size) {
    struct error error;
    if (ftruncate(descriptor, 0) != 0 || pwrite(descriptor, bytes, size, 0) != (ssize_t)size ||
        (getenv("FUZZ_KEEP") && !file_save(getenv("FUZZ_KEEP"), bytes, size, &error)))
        abort();
}

enum { DEVICE_USES = 6 };

static void use_remedies(const struct subject *subject) {
    struct findings findings = findings_of(subject);
    struct advice advice = advice_of(subject, &findings, GIB);
    json_decref(remedies_json(&advice));
}

static void use_forecast(const struct subject *subject) {
    static struct forecast forecast;
    struct forecast_question question = {
        .count = 2, .values = {2, 4}, .subjects = {subject, subject}, .at = 16, .capacity_bytes = GIB};
    forecast_init(&forecast, &question);
    json_decref(fit_json(&forecast, NULL));
    forecast_free(&forecast);
}

static void use_device(const struct profile *profile, struct sites *sites, const struct device *device, size_t choice) {
    struct error error;
    struct buffer out = {0};
    struct view view = view_of(profile, sites, device);
    if (choice == 0) {
        render_page(&view, &out, &error);
    } else if (choice == 3 && device) {
        struct intern_table store = {0};
        struct footprint footprint = footprint_of(profile, sites, device, &store);
        diff_of(footprint, footprint, &store.arena);
        intern_free(&store);
    } else if (choice == 4 && device && device->events.count) {
        use_remedies(subject_of(profile, sites, device, &sites->arena));
    } else if (choice == 5 && device && device->events.count) {
        use_forecast(subject_of(profile, sites, device, &sites->arena));
    } else if (device && device->events.count) {
        static const struct allocator_settings expandable = {.expandable = true};
        struct whatif_question question = {.wants_least_capacity = true};
        if (choice == 1 && pools_with_model(device)) {
            question.settings = &expandable;
            question.capacity_bytes = GIB;
        }
        whatif_answer_as_counted(profile, sites, device, question);
    }
    vec_free(&out);
}

/* Each input takes one of the slower ways, as its size decides. */
static void use_profile(const uint8_t *bytes, size_t size) {
    static FILE *nowhere;
    struct profile profile;
    struct error error;
    put_file(bytes, size);
    if (!import_file(path, &profile, &error))
        return;
    struct sites sites;
    sites_build(&sites, &profile, NULL);
    nowhere = nowhere ? nowhere : fopen("/dev/null", "w");
    struct report report = report_of(&profile, &sites, &sites.arena);
    struct terminal terminal = {.stream = nowhere, .columns = 80, .has_colour = true};
    struct summary_options options = {.screen = {.verbose_command = "", .next_command = ""}};
    summary_print(&terminal, &report, options);
    options.screen.is_verbose = true;
    options.stacks = STACK_IN_FULL;
    summary_print(&terminal, &report, options);
    json_decref(stats_json(&report));
    size_t choice = hash_bytes(bytes, size) % (DEVICE_USES + exporter_count);
    if (choice < DEVICE_USES)
        use_device(&profile, &sites, device_to_show(&profile), choice);
    else
        exporters[choice - DEVICE_USES].write(&profile, &sites, "/dev/null", &error);
    sites_free(&sites);
    profile_free(&profile);
}

/* The input is the three sections unpacked, or no change would get past their checksums. */
static void fuzz_snapshot(const uint8_t *bytes, size_t size) {
    static const char divider[] = "\n--section--\n";
    struct buffer file = {0};
    container_begin(&file);
    const uint8_t *at = bytes, *end = bytes + size;
    for (size_t section = 0; section < SECTIONS; section++) {
        const uint8_t *next = memmem(at, (size_t)(end - at), divider, sizeof divider - 1);
        container_add(&file, schema_section_tags[section], true,
                      &(struct buffer){(char *)at, (size_t)((next ? next : end) - at)});
        at = next ? next + sizeof divider - 1 : end;
    }
    container_end(&file);
    bool is_whole_file = size >= CONTAINER_MAGIC_BYTES && memcmp(bytes, CONTAINER_MAGIC, CONTAINER_MAGIC_BYTES) == 0;
    use_profile(is_whole_file ? bytes : (const uint8_t *)file.items, is_whole_file ? size : file.count);
    vec_free(&file);
}

struct base_spool {
    struct spool_copy copy;
    VEC(uint32_t) places; /* of the words that are in use, or near one that is */
};

static VEC(struct base_spool) spools;

static void load_spools(void) {
    glob_t found;
    if (glob("spools/*.spool", 0, NULL, &found) != 0 || !found.gl_pathc)
        abort();
    for (size_t i = 0; i < found.gl_pathc; i++) {
        struct base_spool spool = {0};
        struct error error;
        if (!spool_copy_file(&spool.copy, found.gl_pathv[i], &error))
            abort();
        const uint64_t *words = (const uint64_t *)spool.copy.header;
        for (uint32_t at = 2; at + 2 < spool.copy.size_bytes / 8; at++)
            if ((words[at - 2] | words[at - 1] | words[at] | words[at + 1] | words[at + 2]) &&
                !(words[at] == words[at - 1] && words[at] == words[at + 1] && words[at]))
                vec_push(&spool.places, at);
        vec_push(&spools, spool);
    }
    globfree(&found);
}

/* A spool is large and mostly zeroes, so the input chooses a real one, and then lists changes to its bytes. */
static void fuzz_spool(const uint8_t *bytes, size_t size) {
    if (!spools.count)
        load_spools();
    const struct base_spool *base = &spools.items[size ? bytes[0] % spools.count : 0];
    uint8_t *changed = xrealloc(NULL, base->copy.size_bytes, 1);
    memcpy(changed, base->copy.header, base->copy.size_bytes);
    for (size_t at = 1; at + 4 <= size; at += 4) {
        uint8_t *word =
            changed + 8 * (size_t)base->places.items[(bytes[at] | (size_t)bytes[at + 1] << 8) % base->places.count];
        memset(word + (bytes[at + 2] & 8 ? 0 : bytes[at + 2] % 8), bytes[at + 3], bytes[at + 2] & 8 ? 8 : 1);
    }
    use_profile(changed, base->copy.size_bytes);
    free(changed);
}

static void ignore_remark(const char *format, ...) {
    (void)format;
}

static void fuzz_configuration(const uint8_t *bytes, size_t size) {
    struct config config;
    struct bench_plan plan = {0};
    struct error error;
    put_file(bytes, size);
    config_read(path, CONFIG_STANDING, &config, ignore_remark, &error);
    config_read(path, CONFIG_ON_DEMAND, &config, ignore_remark, &error);
    bench_plan_read(&plan, path, &error);
    bench_plan_free(&plan);
}

/* libdw is not ours to fuzz, and would take most of the time. */
struct symbol_module *no_symbols(const struct module_identity *identity,
                                 enum module_status *status) __asm__("__wrap_symbols_open");
struct symbol_module *no_symbols(const struct module_identity *identity, enum module_status *status) {
    (void)identity;
    *status = MODULE_MISSING;
    return NULL;
}

const char *known_leaks(void) __asm__("__lsan_default_suppressions");
__attribute__((visibility("default"))) const char *known_leaks(void) {
    return "leak:libfontconfig";
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    if (!path[0])
        snprintf(path, sizeof path, "/proc/self/fd/%d", descriptor = memfd_create("input", 0));
    const char *target = getenv("FUZZ_TARGET");
    target = target ? target : "";
    (text_is(target, "snapshot")        ? fuzz_snapshot
     : text_is(target, "spool")         ? fuzz_spool
     : text_is(target, "configuration") ? fuzz_configuration
                                        : use_profile)(bytes, size);
    return 0;
}
