// A CUDA program whose scores grow with the square of the sequence length, until they no longer fit.
//
//     nvcc -g attention.cu -o attention && memprof record ./attention
#include <cstdio>
#include <cuda_runtime.h>
#include <nvtx3/nvToolsExt.h>

__global__ void score(const float *tokens, float *scores, size_t length) {
    size_t row = blockIdx.x * blockDim.x + threadIdx.x;
    scores[row * length] = tokens[row] * tokens[0];
}

static bool attend(const float *tokens, size_t length) {
    float *scores;
    cudaError_t error = cudaMalloc(&scores, length * length * sizeof(float));
    if (error != cudaSuccess) {
        std::printf("length %zu: %s\n", length, cudaGetErrorString(error));
        return false;
    }
    score<<<length / 256, 256>>>(tokens, scores, length);
    cudaDeviceSynchronize();
    cudaFree(scores);
    return true;
}

int main() {
    const size_t longest = 1 << 20;
    float *tokens = nullptr;
    cudaMalloc(&tokens, longest * sizeof(float));
    bool fits = true;
    for (size_t length = 1024; fits && length <= longest; length *= 2) {
        nvtxRangePushA("attend");
        fits = attend(tokens, length);
        nvtxRangePop();
    }
    cudaFree(tokens);
    return fits ? 0 : 1;
}
