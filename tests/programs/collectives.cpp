/* Describes collectives with PyTorch's own macro, as ProcessGroupNCCL does, and launches a kernel in each. It prints
 * what PyTorch's profiler would say of them. */
#include <c10/core/ScalarType.h>
#include <torch/csrc/distributed/c10d/Backend.hpp>
#include <torch/csrc/distributed/c10d/ParamCommsUtils.hpp>
#include <torch/csrc/profiler/util.h>

#include <iostream>

extern "C" {
#include "capture/backends/torch/collective_layout.h"

int cuInit(unsigned flags);
int cuDevicePrimaryCtxRetain(void **context, int device);
int cuCtxSetCurrent(void *context);
int cuStreamSynchronize(void *stream);
int cuModuleLoadData(void **module, const void *image);
int cuModuleGetFunction(void **function, void *module, const char *name);
int cuLaunchKernel(void *function, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned shared,
                   void *stream, void **values, void **extra);
}

static_assert(offsetof(c10d::Backend, rank_) == offsetof(torch_backend, rank));
static_assert(offsetof(c10d::Backend, size_) == offsetof(torch_backend, size));
static_assert(offsetof(c10d::Backend, pg_uid_) == offsetof(torch_backend, group_name));
static_assert(offsetof(c10d::Backend, pg_desc_) == offsetof(torch_backend, group_description));
static_assert(sizeof(std::string) == sizeof(cxx_string) && sizeof(std::vector<at::Tensor>) == sizeof(cxx_vector));

using Sizes = std::vector<int64_t>;
static void *kernel;

static void launch() {
    TORCH_CHECK(cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, nullptr, nullptr, nullptr) == 0);
}

struct Group {
    std::string name, description;
    int first_rank, stride, size;
};

static void collective(const Group &group, const char *name, int64_t in, int64_t out, at::ScalarType type,
                       const Sizes &splits, const std::function<void()> &body) {
    RECORD_PARAM_COMMS(std::make_tuple(int64_t{1}, false), std::make_tuple(group.name, group.description), 1, name, in,
                       out, type, splits, Sizes(splits.rbegin(), splits.rend()), group.first_rank, group.stride,
                       group.size);
    for (const auto &[key, value] : torch::profiler::impl::saveNcclMeta(guard))
        std::cout << key << "=" << value << "\t";
    std::cout << "\n";
    body();
}

int main(int count, char **) {
    const Group world{"0", "default_pg", 0, 1, 4}, wide{"17", "a description too long to lie in its string", 3, 8, 64};
    if (count > 1) {
        for (int i = 0; i < 10000; i++)
            collective(world, "all_to_allv", i, i, at::kFloat, {i, 0, 0, 0}, [] {});
        collective(world, "all_to_allv", 5, 5, at::kFloat, {5, 0, 0, 0}, [] {});
        return 0;
    }
    void *context, *module;
    TORCH_CHECK(!cuInit(0) && !cuDevicePrimaryCtxRetain(&context, 0) && !cuCtxSetCurrent(context));
    TORCH_CHECK(!cuModuleLoadData(&module, ".visible .entry reduce() { ret; }"));
    TORCH_CHECK(!cuModuleGetFunction(&kernel, module, "reduce"));

    launch();
    collective(world, "allreduce", 5000000000, 5000000000, at::kBFloat16, {}, [&] {
        collective(world, "init", 0, 0, at::kByte, {}, [] {});
        /* A future's callbacks run under a guard of their own. */
        { c10::DebugInfoGuard other(c10::ThreadLocalDebugInfo::current()); }
        launch();
    });
    collective(world, "all_to_allv", 10, 12, at::kLong, {1, 2, 3, 4}, launch);
    collective(wide, "send", 6, 6, at::kHalf, {}, launch);
    try {
        collective(world, "broadcast", 1, 1, at::kFloat, {}, [] { throw std::runtime_error("refused"); });
    } catch (const std::runtime_error &) {
        launch();
    }
    for (int type = 0; type <= static_cast<int>(at::kFloat8_e8m0fnu); type++)
        collective(world, "reduce", 1, 1, static_cast<at::ScalarType>(type), {}, [] {});
    return cuStreamSynchronize(nullptr);
}
