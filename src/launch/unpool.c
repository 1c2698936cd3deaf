#include "launch/unpool.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/say.h"
#include "base/text.h"
#include "frameworks/framework.h"

static void set_switch(const char *name, const struct pool_switch *wanted) {
    const char *given = getenv(wanted->variable);
    if (!given) {
        setenv(wanted->variable, wanted->value, 1);
        fprintf(stderr, "  %-10s  %s=%s\n  %-10s  %s\n", name, wanted->variable, wanted->value, "", wanted->effect);
        return;
    }
    bool is_visible = text_is(given, wanted->value) || text_is_any(given, wanted->other_values);
    fprintf(stderr, "  %-10s  %s=%.*s stays as you set it%s\n", name, wanted->variable,
            (int)text_printable_size(given, strlen(given)), given,
            is_visible ? "." : ", so its pool may stay hidden. Unset it to turn the pool off.");
}

void unpool_environment(bool keeps_cupys_pool) {
    say("--unpool changes how these allocate, if the program uses them. Times and reserved memory will differ from a "
        "normal run's.");
    for (const struct framework *const *each = frameworks; *each; each++)
        if ((*each)->unpool.variable)
            set_switch((*each)->name, &(*each)->unpool);
    if (!keeps_cupys_pool)
        fprintf(stderr, "  %-10s  %s\n  %-10s  %s\n", cupy_framework.name, cupy_framework.unpool.value, "",
                cupy_framework.unpool.effect);
}
