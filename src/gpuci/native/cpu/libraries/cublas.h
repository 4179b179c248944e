// cuBLAS, as far as a program needs it that includes it but computes with its own kernels.
// A handle can be made and set up. A call that would compute ends the program, and skips its job.
#ifndef GPUCI_CPU_CUBLAS_H
#define GPUCI_CPU_CUBLAS_H
#include <library_types.h>

#define CUBLAS_VER_MAJOR 12
#define CUBLAS_VER_MINOR 8
#define CUBLAS_VER_PATCH 0
#define CUBLAS_VERSION 120800

typedef struct cublasContext* cublasHandle_t;
typedef cudaDataType cublasDataType_t;
typedef enum {
  CUBLAS_STATUS_SUCCESS = 0,
  CUBLAS_STATUS_NOT_INITIALIZED = 1,
  CUBLAS_STATUS_ALLOC_FAILED = 3,
  CUBLAS_STATUS_INVALID_VALUE = 7,
  CUBLAS_STATUS_ARCH_MISMATCH = 8,
  CUBLAS_STATUS_MAPPING_ERROR = 11,
  CUBLAS_STATUS_EXECUTION_FAILED = 13,
  CUBLAS_STATUS_INTERNAL_ERROR = 14,
  CUBLAS_STATUS_NOT_SUPPORTED = 15,
  CUBLAS_STATUS_LICENSE_ERROR = 16
} cublasStatus_t;
typedef enum { CUBLAS_OP_N, CUBLAS_OP_T, CUBLAS_OP_C } cublasOperation_t;
typedef enum {
  CUBLAS_FILL_MODE_LOWER,
  CUBLAS_FILL_MODE_UPPER,
  CUBLAS_FILL_MODE_FULL
} cublasFillMode_t;
typedef enum { CUBLAS_DIAG_NON_UNIT, CUBLAS_DIAG_UNIT } cublasDiagType_t;
typedef enum { CUBLAS_SIDE_LEFT, CUBLAS_SIDE_RIGHT } cublasSideMode_t;
typedef enum { CUBLAS_POINTER_MODE_HOST, CUBLAS_POINTER_MODE_DEVICE } cublasPointerMode_t;
typedef enum { CUBLAS_ATOMICS_NOT_ALLOWED, CUBLAS_ATOMICS_ALLOWED } cublasAtomicsMode_t;
typedef enum {
  CUBLAS_GEMM_DFALT = -1,
  CUBLAS_GEMM_DEFAULT = -1,
  CUBLAS_GEMM_DEFAULT_TENSOR_OP = 99,
  CUBLAS_GEMM_DFALT_TENSOR_OP = 99
} cublasGemmAlgo_t;
typedef enum {
  CUBLAS_DEFAULT_MATH,
  CUBLAS_TENSOR_OP_MATH,
  CUBLAS_PEDANTIC_MATH,
  CUBLAS_TF32_TENSOR_OP_MATH
} cublasMath_t;
typedef enum {
  CUBLAS_COMPUTE_16F = 64,
  CUBLAS_COMPUTE_16F_PEDANTIC,
  CUBLAS_COMPUTE_32F = 68,
  CUBLAS_COMPUTE_32F_PEDANTIC,
  CUBLAS_COMPUTE_64F,
  CUBLAS_COMPUTE_64F_PEDANTIC,
  CUBLAS_COMPUTE_32I,
  CUBLAS_COMPUTE_32I_PEDANTIC,
  CUBLAS_COMPUTE_32F_FAST_16F,
  CUBLAS_COMPUTE_32F_FAST_16BF,
  CUBLAS_COMPUTE_32F_FAST_TF32 = 77
} cublasComputeType_t;

#ifdef __cplusplus
#if __cplusplus >= 201402L
#include <gpuci_cpu/kernel.h>
#else  // host code in C++11, which cannot read the rest of that header
namespace gpuci::cpu {
struct Site {
  Site(const char* file = __builtin_FILE(), int line = __builtin_LINE()) : file(file), line(line) {}
  const char* file;
  int line;
};
[[noreturn]] void unsupported(const char* feature, Site site = {});
}  // namespace gpuci::cpu
#endif

namespace gpuci::cpu {
struct Unread {
  Unread() = default;
  template <class T>
  Unread(const T&) {}
};

template <class Handle>
cublasStatus_t make_cublas_handle(Handle* handle) {
  static char context;
  *handle = reinterpret_cast<Handle>(&context);
  return CUBLAS_STATUS_SUCCESS;
}
}  // namespace gpuci::cpu

inline cublasStatus_t cublasCreate(cublasHandle_t* handle) {
  return gpuci::cpu::make_cublas_handle(handle);
}
inline cublasStatus_t cublasDestroy(cublasHandle_t) { return {}; }
inline cublasStatus_t cublasSetStream(cublasHandle_t, cudaStream_t) { return {}; }
inline cublasStatus_t cublasSetWorkspace(cublasHandle_t, void*, size_t) { return {}; }
inline cublasStatus_t cublasSetMathMode(cublasHandle_t, cublasMath_t) { return {}; }
inline cublasStatus_t cublasSetPointerMode(cublasHandle_t, cublasPointerMode_t) { return {}; }
inline cublasStatus_t cublasSetAtomicsMode(cublasHandle_t, cublasAtomicsMode_t) { return {}; }
inline const char* cublasGetStatusName(cublasStatus_t status) {
  return status ? "a cuBLAS error" : "CUBLAS_STATUS_SUCCESS";
}
inline const char* cublasGetStatusString(cublasStatus_t status) {
  return status ? "a cuBLAS error" : "success";
}

// The function takes any arguments. A pack could not be followed by the caller's place.
#define GPUCI_UNREAD_4 \
  gpuci::cpu::Unread = {}, gpuci::cpu::Unread = {}, gpuci::cpu::Unread = {}, gpuci::cpu::Unread = {}
#define GPUCI_NO_CUBLAS(name)                                                        \
  inline cublasStatus_t cublas##name(GPUCI_UNREAD_4, GPUCI_UNREAD_4, GPUCI_UNREAD_4, \
                                     GPUCI_UNREAD_4, GPUCI_UNREAD_4, GPUCI_UNREAD_4, \
                                     gpuci::cpu::Site site = {}) {                   \
    gpuci::cpu::unsupported("cuBLAS (cublas" #name ")", site);                       \
  }
#define GPUCI_NO_REAL_CUBLAS(name) GPUCI_NO_CUBLAS(S##name) GPUCI_NO_CUBLAS(D##name)

// The common ones. Any other is undeclared, and so skips the file as it builds.
GPUCI_NO_REAL_CUBLAS(asum)
GPUCI_NO_REAL_CUBLAS(axpy)
GPUCI_NO_REAL_CUBLAS(copy)
GPUCI_NO_REAL_CUBLAS(dot)
GPUCI_NO_REAL_CUBLAS(geam)
GPUCI_NO_REAL_CUBLAS(gemm)
GPUCI_NO_REAL_CUBLAS(gemmBatched)
GPUCI_NO_REAL_CUBLAS(gemmStridedBatched)
GPUCI_NO_REAL_CUBLAS(gemv)
GPUCI_NO_REAL_CUBLAS(ger)
GPUCI_NO_REAL_CUBLAS(nrm2)
GPUCI_NO_REAL_CUBLAS(scal)
GPUCI_NO_CUBLAS(Hgemm)
GPUCI_NO_CUBLAS(HgemmBatched)
GPUCI_NO_CUBLAS(HgemmStridedBatched)
GPUCI_NO_CUBLAS(SgemmEx)
GPUCI_NO_CUBLAS(GemmEx)
GPUCI_NO_CUBLAS(GemmBatchedEx)
GPUCI_NO_CUBLAS(GemmStridedBatchedEx)
GPUCI_NO_CUBLAS(SetVector)
GPUCI_NO_CUBLAS(GetVector)
GPUCI_NO_CUBLAS(SetMatrix)
GPUCI_NO_CUBLAS(GetMatrix)
GPUCI_NO_CUBLAS(GetStream)
GPUCI_NO_CUBLAS(GetMathMode)
GPUCI_NO_CUBLAS(GetVersion)
#endif
#endif
