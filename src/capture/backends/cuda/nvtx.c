/* NVTX's ranges and marks. Each module of the program has its own table of functions, and asks us to fill it. */
#define NVTX_NO_IMPL
#include <nvtx3/nvToolsExt.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/kept.h"
#include "base/text.h"
#include "capture/recorder/recorder.h"

enum { MAX_DOMAINS = 32, NAME_BYTES = 512 };

/* A domain's handle is its index here; 0 is the default domain. Past the last, domains share its nesting. */
static struct {
    pthread_mutex_t lock;
    char *names[MAX_DOMAINS];
    uintptr_t count;
} domains = {.lock = PTHREAD_MUTEX_INITIALIZER, .count = 1};

static THREAD_LOCAL uint16_t depths[MAX_DOMAINS];

struct name {
    char text[NAME_BYTES];
};

/* Not wcstombs, whose result depends on the program's locale. */
static struct name narrow(const wchar_t *wide) {
    struct name name;
    size_t at = 0;
    for (; wide && *wide && at + 5 < sizeof name.text; wide++)
        at += text_encode((uint32_t)*wide, name.text + at);
    name.text[at] = '\0';
    return name;
}

static struct name name_of(nvtxDomainHandle_t domain, const nvtxEventAttributes_t *event) {
    struct name name, wide;
    const char *message = NULL, *prefix = domains.names[(uintptr_t)domain % MAX_DOMAINS];
    if (event && event->messageType == NVTX_MESSAGE_TYPE_UNICODE) {
        wide = narrow(event->message.unicode);
        message = wide.text;
    } else if (event && event->messageType != NVTX_MESSAGE_UNKNOWN) {
        message = event->message.ascii; /* a registered string's handle is its text */
    }
    snprintf(name.text, sizeof name.text, "%.100s%s%.400s", prefix ? prefix : "", prefix ? ":" : "",
             message ? message : "unnamed");
    return name;
}

static void mark_in(nvtxDomainHandle_t domain, const nvtxEventAttributes_t *event) {
    if (recorder_is_recording())
        recorder_mark(name_of(domain, event).text);
}

static nvtxRangeId_t start_in(nvtxDomainHandle_t domain, const nvtxEventAttributes_t *event) {
    static _Atomic uint64_t started;
    nvtxRangeId_t id = ++started;
    if (recorder_is_recording())
        recorder_range_open(RANGE_KEY(RANGES_OF_NVTX, id), true, name_of(domain, event).text);
    return id;
}

static void end_in(nvtxDomainHandle_t domain, nvtxRangeId_t id) {
    (void)domain;
    recorder_range_close(RANGE_KEY(RANGES_OF_NVTX, id), true);
}

static int push_in(nvtxDomainHandle_t domain, const nvtxEventAttributes_t *event) {
    uintptr_t index = (uintptr_t)domain % MAX_DOMAINS;
    uint16_t depth = depths[index]++;
    if (recorder_is_recording())
        recorder_range_open(RANGE_KEY(RANGES_OF_NVTX, index << 16 | depth), false, name_of(domain, event).text);
    return depth;
}

static int pop_in(nvtxDomainHandle_t domain) {
    uintptr_t index = (uintptr_t)domain % MAX_DOMAINS;
    if (!depths[index]) {
        recorder_lose(LOST_UNBALANCED_POPS, 1);
        return -1;
    }
    uint16_t depth = --depths[index];
    recorder_range_close(RANGE_KEY(RANGES_OF_NVTX, index << 16 | depth), false);
    return depth;
}

static nvtxDomainHandle_t create_domain(const char *name) {
    /* XLA takes a domain of its own as the sign to annotate every operation, which slows JAX and TensorFlow. */
    if (name && text_is(name, "TSL"))
        return NULL;
    KEEP_ERRNO;
    pthread_mutex_lock(&domains.lock);
    uintptr_t index = 1;
    while (index < domains.count && !(name && domains.names[index] && strcmp(domains.names[index], name) == 0))
        index++;
    if (index == domains.count && index < MAX_DOMAINS - 1)
        domains.names[domains.count++] = name ? strdup(name) : NULL;
    pthread_mutex_unlock(&domains.lock);
    return (nvtxDomainHandle_t)index;
}

static nvtxDomainHandle_t create_wide_domain(const wchar_t *name) {
    return create_domain(narrow(name).text);
}

static nvtxStringHandle_t register_text(nvtxDomainHandle_t domain, const char *text) {
    (void)domain;
    return (nvtxStringHandle_t)(text ? kept_text(text, strlen(text)) : NULL);
}

static nvtxStringHandle_t register_wide_text(nvtxDomainHandle_t domain, const wchar_t *text) {
    return register_text(domain, narrow(text).text);
}

/* The calls of the default domain, each in three spellings. */
#define SPELLINGS(type, verb, result)                                                                                  \
    static type verb##_event(const nvtxEventAttributes_t *event) {                                                     \
        result verb##_in(NULL, event);                                                                                 \
    }                                                                                                                  \
    static type verb##_text(const char *text) {                                                                        \
        result verb##_in(NULL,                                                                                         \
                         &(nvtxEventAttributes_t){.messageType = NVTX_MESSAGE_TYPE_ASCII, .message.ascii = text});     \
    }                                                                                                                  \
    static type verb##_wide(const wchar_t *text) {                                                                     \
        result verb##_in(NULL,                                                                                         \
                         &(nvtxEventAttributes_t){.messageType = NVTX_MESSAGE_TYPE_UNICODE, .message.unicode = text}); \
    }
SPELLINGS(void, mark, )
SPELLINGS(nvtxRangeId_t, start, return )
SPELLINGS(int, push, return )

static void end(nvtxRangeId_t id) {
    end_in(NULL, id);
}

static int pop(void) {
    return pop_in(NULL);
}

#define SLOT(id, function) [NVTX_CBID_##id] = (NvtxFunctionPointer)(function)

static void fill(const NvtxExportTableCallbacks *tables, NvtxCallbackModule module,
                 const NvtxFunctionPointer *functions, size_t count) {
    NvtxFunctionTable table;
    unsigned size;
    if (!tables->GetModuleFunctionTable(module, &table, &size))
        return;
    for (size_t id = 1; id < count && id < size; id++)
        if (functions[id] && table[id])
            *table[id] = functions[id];
}

EXPORTED int InitializeInjectionNvtx2(NvtxGetExportTableFunc_t get_table) {
    static const NvtxFunctionPointer core[] = {
        SLOT(CORE_MarkEx, mark_event),      SLOT(CORE_MarkA, mark_text),
        SLOT(CORE_MarkW, mark_wide),        SLOT(CORE_RangeStartEx, start_event),
        SLOT(CORE_RangeStartA, start_text), SLOT(CORE_RangeStartW, start_wide),
        SLOT(CORE_RangeEnd, end),           SLOT(CORE_RangePushEx, push_event),
        SLOT(CORE_RangePushA, push_text),   SLOT(CORE_RangePushW, push_wide),
        SLOT(CORE_RangePop, pop),
    };
    static const NvtxFunctionPointer with_domains[] = {
        SLOT(CORE2_DomainMarkEx, mark_in),
        SLOT(CORE2_DomainRangeStartEx, start_in),
        SLOT(CORE2_DomainRangeEnd, end_in),
        SLOT(CORE2_DomainRangePushEx, push_in),
        SLOT(CORE2_DomainRangePop, pop_in),
        SLOT(CORE2_DomainRegisterStringA, register_text),
        SLOT(CORE2_DomainRegisterStringW, register_wide_text),
        SLOT(CORE2_DomainCreateA, create_domain),
        SLOT(CORE2_DomainCreateW, create_wide_domain),
    };
    const NvtxExportTableCallbacks *tables = get_table(NVTX_ETID_CALLBACKS);
    if (!tables || !recorder_ranges_chosen("cuda"))
        return 0;
    fill(tables, NVTX_CB_MODULE_CORE, core, COUNT_OF(core));
    fill(tables, NVTX_CB_MODULE_CORE2, with_domains, COUNT_OF(with_domains));
    return 1;
}
