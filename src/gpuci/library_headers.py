"""The libraries' headers that the cpu target has, so that including one does not skip a file.

Many headers share one file of native/cpu/libraries. A target gets that file under each name.
"""

_THRUST = """
    adjacent_difference binary_search copy count device_free device_malloc device_ptr device_vector
    equal execution_policy extrema fill find for_each functional gather generate host_vector
    inner_product partition random reduce remove replace reverse scan scatter sequence sort
    transform transform_reduce unique system/cuda/execution_policy
    iterator/constant_iterator iterator/counting_iterator iterator/discard_iterator
    iterator/permutation_iterator iterator/transform_iterator iterator/zip_iterator
"""
_CUB = """
    cub block/block_load block/block_radix_sort block/block_reduce block/block_scan
    block/block_store device/device_radix_sort device/device_reduce device/device_scan
    device/device_select util_type warp/warp_reduce warp/warp_scan
"""
_NAMES = {
    "cub.h": " ".join([*(f"cub/{name}.cuh" for name in _CUB.split()), "hipcub/hipcub.hpp"]),
    "cublas.h": "cublas_v2.h cublas_api.h cublas.h",
    "cublas_lt.h": "cublasLt.h",
    "cudnn.h": "cudnn.h",
    "cufft.h": "cufft.h",
    "curand.h": "curand.h curand_kernel.h",
    "cusolver.h": "cusolverDn.h cusolverSp.h cusolver_common.h",
    "cusparse.h": "cusparse.h cusparse_v2.h",
    "library_types.h": "library_types.h",
    "narrow_floats.h": "cuda_fp8.h cuda_fp6.h cuda_fp4.h",
    "nccl.h": "nccl.h",
    "nvml.h": "nvml.h",
    "nvtx.h": "nvToolsExt.h nvToolsExtCudaRt.h nvtx3/nvToolsExt.h nvtx3/nvToolsExtCudaRt.h",
    "nvtx_classes.h": "nvtx3/nvtx3.hpp",
    "roctx.h": "roctracer/roctx.h rocprofiler-sdk-roctx/roctx.h",
    "thrust.h": " ".join(f"thrust/{name}.h" for name in _THRUST.split()),
    "undeclared.h": """
        nvrtc.h cudaProfiler.h hipblas/hipblas.h hipfft/hipfft.h hiprand/hiprand.h
        hiprand/hiprand_kernel.h hipsparse/hipsparse.h rocblas/rocblas.h
    """,
}
FOLDER = "native/cpu/libraries"
# Each header's name, and its file in that folder.
FILES = {name: file for file, names in _NAMES.items() for name in names.split()}
