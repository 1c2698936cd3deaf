/* A CUDA program as people write one. Its argument chooses what it does besides its own blocks and kernels. */
#include <cstdio>
#include <cstdlib>
#include <string>

#ifdef WITH_CUBLAS
#include <cublas_v2.h>
#endif

#define OK(call)                                                                                                       \
    do {                                                                                                               \
        if (int status = (call)) {                                                                                     \
            fprintf(stderr, "%s gave %d\n", #call, status);                                                            \
            exit(99);                                                                                                  \
        }                                                                                                              \
    } while (0)

constexpr int SIDE = 1024;

__global__ void set_all(float *values, float value) {
    values[blockIdx.x * blockDim.x + threadIdx.x] = value;
}

static __attribute__((noinline)) float *new_matrix(cudaStream_t stream, float value) {
    float *values;
    OK(cudaMalloc(&values, sizeof(float) * SIDE * SIDE));
    set_all<<<SIDE, SIDE, 0, stream>>>(values, value);
    return values;
}

#ifdef WITH_CUBLAS
static void multiply(cudaStream_t stream, const float *left, const float *right, float *product) {
    const float one = 1, zero = 0;
    cublasHandle_t handle;
    OK(cublasCreate(&handle));
    OK(cublasSetStream(handle, stream));
    OK(cublasSgemm(handle, CUBLAS_OP_N, CUBLAS_OP_N, SIDE, SIDE, SIDE, &one, left, SIDE, right, SIDE, &zero, product,
                   SIDE));
    OK(cudaStreamSynchronize(stream));
    OK(cublasDestroy(handle));
}
#endif

static void replay_graph(cudaStream_t stream, float *values) {
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    float *scratch;
    OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    OK(cudaMallocAsync(&scratch, sizeof(float) * SIDE * SIDE, stream));
    set_all<<<SIDE, SIDE, 0, stream>>>(scratch, 4);
    set_all<<<SIDE, SIDE, 0, stream>>>(values, 5);
    OK(cudaFreeAsync(scratch, stream));
    OK(cudaStreamEndCapture(stream, &graph));
    OK(cudaGraphInstantiateWithFlags(&executable, graph, 0));
    for (int i = 0; i < 5; i++)
        OK(cudaGraphLaunch(executable, stream));
}

int main(int count, char **words) {
    std::string extra = count > 1 ? words[1] : "";
    cudaStream_t stream;
    OK(cudaStreamCreate(&stream));
    float *left = new_matrix(stream, 1);
    float *right = new_matrix(stream, 2);
    float *result = new_matrix(stream, 3);
#ifdef WITH_CUBLAS
    if (extra == "cublas")
        multiply(stream, left, right, result);
#endif
    if (extra == "graph")
        replay_graph(stream, result);
    float corner;
    OK(cudaMemcpyAsync(&corner, result, sizeof corner, cudaMemcpyDeviceToHost, stream));
    OK(cudaStreamSynchronize(stream));
    printf("%g\n", corner);
    OK(cudaFree(left));
    (void)right;
    if (extra == "reset")
        OK(cudaDeviceReset());
    return 0;
}
