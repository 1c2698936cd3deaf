// A HIP program whose cache of finished requests is never emptied. It has no kernel, so any C++ compiler builds it.
//
//     hipcc -g cache.cpp -o cache && memprof record ./cache
#include <cstdio>
#include <hip/hip_runtime_api.h>
#include <vector>

static void *serve(const std::vector<char> &request, hipStream_t stream) {
    void *scratch = nullptr, *answer = nullptr;
    hipError_t error = hipMalloc(&scratch, 16 * request.size());
    if (error == hipSuccess)
        error = hipMalloc(&answer, request.size());
    if (error == hipSuccess)
        error = hipMemsetAsync(scratch, 0, 16 * request.size(), stream);
    if (error == hipSuccess)
        error = hipMemcpyAsync(answer, request.data(), request.size(), hipMemcpyHostToDevice, stream);
    if (error == hipSuccess)
        error = hipStreamSynchronize(stream);
    if (error != hipSuccess)
        std::printf("cannot serve: %s\n", hipGetErrorString(error));
    return hipFree(scratch) == hipSuccess && error == hipSuccess ? answer : nullptr;
}

int main() {
    std::vector<char> request(1 << 20);
    std::vector<void *> cache;
    for (int i = 0; i < 50; i++) {
        cache.push_back(serve(request, nullptr));
        if (!cache.back())
            return 1;
    }
    std::printf("served %zu requests\n", cache.size());
}
