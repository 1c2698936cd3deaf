/* Exceptions that pass through frames that memprof hooks or calls. */
#include <memprof.h>

#include <cstdio>
#include <stdexcept>

namespace c10 {
struct Device {
    signed char type, index;
};

void reportMemoryUsageToProfiler(void *address, long change, unsigned long allocated, unsigned long reserved,
                                 Device device)
#ifdef AS_LIBRARY
{
    throw std::runtime_error(address && change && allocated + reserved == 0 && !device.type ? "reported" : "garbled");
}
#else
    ;
#endif
} // namespace c10

#ifndef AS_LIBRARY
struct Guard {
    char byte;
    Guard() {
        memprof_track_alloc(0, &byte, 10, nullptr);
    }
    ~Guard() {
        memprof_track_free(0, &byte);
    }
};

int main() {
    int caught = 0;
    for (long i = 1; i <= 1000; i++) {
        try {
            Guard guard;
            c10::reportMemoryUsageToProfiler(reinterpret_cast<void *>(i * 64), 64, 0, 0, {0, -1});
        } catch (const std::runtime_error &error) {
            caught += error.what()[0] == 'r';
        }
    }
    std::printf("%d\n", caught);
}
#endif
