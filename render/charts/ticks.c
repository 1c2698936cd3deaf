#include "render/charts/ticks.h"

#include <math.h>
#include <stdio.h>

static double round_step(double least) {
    double power = pow(10, floor(log10(least)));
    if (least <= power)
        return power;
    if (least <= 2 * power)
        return 2 * power;
    if (least <= 5 * power)
        return 5 * power;
    return 10 * power;
}

static struct ticks ticks_in(const char *unit, double unit_size, double least) {
    return (struct ticks){round_step(fmax(least, 1) / unit_size), unit_size, unit};
}

struct ticks ticks_of_bytes(double least, double top) {
    static const char *const names[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    size_t unit = (size_t)(log2(fmax(top / 2, 1)) / 10);
    return ticks_in(names[unit], pow(1024, (double)unit), least);
}

struct ticks ticks_of_time(double least, double top) {
    /* A short window late in a run keeps to seconds: nobody reads 2.5003 h. */
    if (top >= 7200e9 && least >= 360e9)
        return ticks_in("h", 3600e9, least);
    if (top >= 600e9 && least >= 6e9)
        return ticks_in("min", 60e9, least);
    if (top >= 1e9)
        return ticks_in("s", 1e9, least);
    if (top >= 1e6)
        return ticks_in("ms", 1e6, least);
    return ticks_in("µs", 1e3, least);
}

struct ticks ticks_of_count(double least) {
    return ticks_in("", 1, least);
}

struct label ticks_bytes_label(struct ticks ticks, int64_t tick) {
    struct label label = {"0"};
    if (tick)
        snprintf(label.text, sizeof label.text, "%.9g %s", (double)tick * ticks.step, ticks.unit);
    return label;
}

struct label ticks_time_label(struct ticks ticks, int64_t tick) {
    /* The margin keeps a step of 0.001, which is not exact, from getting a fourth decimal. */
    int decimals = (int)fmax(0, ceil(-log10(ticks.step) - 1e-9));
    struct label label;
    snprintf(label.text, sizeof label.text, "%.*f %s", decimals, (double)tick * ticks.step, ticks.unit);
    return label;
}
