/* The cuBLAS calls that PyTorch makes while training a small network. They only succeed. */
#include <stdlib.h>

#define SUCCEEDS(name)                                                                                                 \
    int name(void) {                                                                                                   \
        return 0;                                                                                                      \
    }
#define CREATES(name)                                                                                                  \
    int name(void **handle) {                                                                                          \
        *handle = calloc(1, 64);                                                                                       \
        return 0;                                                                                                      \
    }

// clang-format off
CREATES(cublasCreate_v2) CREATES(cublasLtCreate)
SUCCEEDS(cublasSetStream_v2) SUCCEEDS(cublasSetWorkspace_v2) SUCCEEDS(cublasSetMathMode) SUCCEEDS(cublasGetMathMode)
SUCCEEDS(cublasSetPointerMode_v2) SUCCEEDS(cublasGetPointerMode_v2) SUCCEEDS(cublasSgemm_v2) SUCCEEDS(cublasGemmEx)
SUCCEEDS(cublasSgemmStridedBatched) SUCCEEDS(cublasGemmStridedBatchedEx) SUCCEEDS(cublasSgemv_v2) SUCCEEDS(cublasDestroy_v2)
    // clang-format on
