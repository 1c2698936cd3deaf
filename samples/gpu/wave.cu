// Sends a wave through layered rock, and then works out its energy. It does not fit in 16 GiB.
// docs/tutorial-cuda.md finds out why.
#include <cstdio>
#include <cstdlib>
#include <cuda_runtime.h>
#include <nvtx3/nvToolsExt.h>
#include <utility>

constexpr size_t CELLS = size_t{640} << 20;
constexpr unsigned THREADS = 256, BLOCKS = CELLS / THREADS;

static void check(cudaError_t error, const char *what) {
    if (error != cudaSuccess) {
        std::fprintf(stderr, "%s: %s\n", what, cudaGetErrorString(error));
        std::exit(1);
    }
}

__device__ size_t cell() {
    return size_t{blockIdx.x} * blockDim.x + threadIdx.x;
}

__global__ void survey(double *density) {
    density[cell()] = 2.5 + sin(cell() * 1e-6);
}

__global__ void to_speed(const double *density, float *speed) {
    speed[cell()] = rsqrt(density[cell()]);
}

__global__ void advance(const float *speed, const float *before, const float *now, float *next) {
    size_t i = cell();
    float curve = i > 0 && i + 1 < CELLS ? now[i - 1] - 2 * now[i] + now[i + 1] : 0;
    next[i] = 2 * now[i] - before[i] + speed[i] * speed[i] * curve + (i == CELLS / 2);
}

__global__ void square(const float *wave, float *energy) {
    energy[cell()] = wave[cell()] * wave[cell()];
}

static float *build_model() {
    double *density;
    float *speed;
    check(cudaMalloc(&density, CELLS * sizeof *density), "density");
    check(cudaMalloc(&speed, CELLS * sizeof *speed), "speed");
    survey<<<BLOCKS, THREADS>>>(density);
    to_speed<<<BLOCKS, THREADS>>>(density, speed);
    return speed;
}

static void propagate(const float *speed, float *waves[3]) {
    for (int i = 0; i < 3; i++) {
        check(cudaMalloc(&waves[i], CELLS * sizeof(float)), "wave");
        check(cudaMemsetAsync(waves[i], 0, CELLS * sizeof(float)), "wave");
    }
    for (int step = 0; step < 50; step++) {
        advance<<<BLOCKS, THREADS>>>(speed, waves[0], waves[1], waves[2]);
        std::swap(waves[0], waves[1]);
        std::swap(waves[1], waves[2]);
    }
    check(cudaDeviceSynchronize(), "propagating");
}

static void measure(const float *wave) {
    float *energy;
    check(cudaMalloc(&energy, CELLS * sizeof *energy), "energy");
    square<<<BLOCKS, THREADS>>>(wave, energy);
    check(cudaDeviceSynchronize(), "measuring");
    cudaFree(energy);
}

int main() {
    nvtxRangePushA("build");
    float *speed = build_model();
    nvtxRangePop();

    float *waves[3];
    nvtxRangePushA("solve");
    propagate(speed, waves);
    measure(waves[1]);
    nvtxRangePop();

    for (float *wave : waves)
        cudaFree(wave);
    cudaFree(speed);
    std::puts("done");
}
