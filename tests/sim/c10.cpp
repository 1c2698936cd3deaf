// As much of PyTorch's libc10 and of its GPU allocator as memprof's hooks touch, for the builds that cannot be
// installed here. With -DREPORTS it is libc10; else it is the allocator, with these switches:
//   -DROCM        the names of a ROCm build
//   -DOLD         a release from before entries had a pool, and from before the parser of settings was in libc10
//   -DREARRANGED  a release that has put a new member into its entries
//   -DOWN_STREAM  a release that finds the current stream without a call that can be interposed
//   -DFORGETFUL   a release that does not tell of every segment
#include <cstddef>
#include <cstdint>

namespace c10 {
struct Device {
    int8_t type, index;
};
void reportMemoryUsageToProfiler(void *address, int64_t change, size_t allocated, size_t reserved, Device device);
} // namespace c10

#ifdef REPORTS

void c10::reportMemoryUsageToProfiler(void *, int64_t, size_t, size_t, Device) {
}

#else

#include <functional>
#include <string>
#include <vector>

#ifdef ROCM
#define VENDOR hip
#define ALLOCATOR HIPCachingAllocator
#define CURRENT_STREAM getCurrentHIPStream
#define DEVICE_TYPE 6
extern "C" int hipMalloc(void **, size_t);
#define DRIVER_MALLOC hipMalloc
#else
#define VENDOR cuda
#define ALLOCATOR CUDACachingAllocator
#define CURRENT_STREAM getCurrentCUDAStream
#define DEVICE_TYPE 1
extern "C" int cudaMalloc(void **, size_t);
#define DRIVER_MALLOC cudaMalloc
#endif

namespace c10::VENDOR {

struct Stream {
    Device device;
    int64_t id;
};

#ifdef OWN_STREAM
static
#endif
    Stream
    CURRENT_STREAM(int8_t device) {
    return {{DEVICE_TYPE, device}, 0x5000};
}

namespace ALLOCATOR {

using PoolId = std::pair<unsigned long long, unsigned long long>;
enum Action { ALLOC, FREE_REQUESTED, FREE_COMPLETED, SEGMENT_ALLOC };

struct TraceEntry {
    Action action;
    int8_t device;
#ifdef REARRANGED
    uint64_t newcomer;
#endif
    size_t address;
    void *context[2];
    int64_t stream;
    size_t size;
#ifndef OLD
    PoolId pool;
#endif
    int64_t time;
};

void setAllocatorSettings(const std::string &) {
}

namespace Native {

// Each block gets a segment of its own, and is rounded up to fill it.
class __attribute__((visibility("hidden"))) NativeCachingAllocator {
    std::vector<std::function<void(const TraceEntry &)>> trackers;
    size_t reserved = 0;
    bool has_started = false;

    void trace(Action action, void *address, size_t size, int64_t stream) {
        TraceEntry entry{};
        entry.action = action;
        entry.address = reinterpret_cast<size_t>(address);
        entry.stream = stream;
        entry.size = size;
        entry.time = 0x123456789abc;
#ifndef OLD
        entry.pool = {0, 3};
#endif
        for (const auto &tracker : trackers)
            tracker(entry);
    }

  public:
    virtual void init() {
        has_started = true;
    }
    virtual bool initialized() {
        return has_started;
    }
#ifdef OLD
    virtual void emptyCache() {
    }
#else
    virtual void emptyCache(PoolId) {
    }
#endif
    virtual void attachAllocatorTraceTracker(std::function<void(const TraceEntry &)> tracker) {
        trackers.push_back(tracker);
    }
    virtual void allocate(size_t asked) {
        int64_t stream = CURRENT_STREAM(0).id;
        size_t unit = 4 << 20;
        size_t size = (asked + unit - 1) / unit * unit;
        void *address = nullptr;
        DRIVER_MALLOC(&address, size);
#ifdef FORGETFUL
        if (!reserved)
#endif
            trace(SEGMENT_ALLOC, address, size, stream);
        reserved += size;
        trace(ALLOC, address, asked, stream);
        reportMemoryUsageToProfiler(address, static_cast<int64_t>(size), reserved, reserved, {DEVICE_TYPE, 0});
    }
};

static NativeCachingAllocator native;

} // namespace Native

__attribute__((visibility("default"))) Native::NativeCachingAllocator *allocator = &Native::native;

} // namespace ALLOCATOR
} // namespace c10::VENDOR

extern "C" void run_job() {
    using namespace c10::VENDOR;
    CURRENT_STREAM(0);
    ALLOCATOR::allocator->init();
    ALLOCATOR::allocator->allocate(10000000);
    ALLOCATOR::setAllocatorSettings("max_split_size_mb:64");
    ALLOCATOR::allocator->allocate(30000000);
}

#endif
