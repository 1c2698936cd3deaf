#include "frameworks/pytorch_pools.h"

struct pool pool_of_pytorch(const struct device *device, text_id name, text_id settings) {
    bool is_gpu = device->kind == DEVICE_GPU || device->kind == DEVICE_CUDA || device->kind == DEVICE_HIP;
    return (struct pool){.name = name,
                         .owner = OWNER_PYTORCH,
                         .model = is_gpu ? MODEL_PYTORCH_CACHING : MODEL_NONE,
                         .settings = settings,
                         .unknown = device->unknown};
}
