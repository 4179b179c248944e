"""Reads which header or library a failed build lacked, and knows what supplies the usual ones."""

import re
from typing import NamedTuple

_HEADER = re.compile(
    r"fatal error: ([^\n:]+): No such file|error: '([^'\n]+)' file not found"
    r'|cannot open source file "([^"\n]+)"'
)
_LIBRARY = re.compile(
    r"(?:cannot find|unable to find library) -l(?:CUDA::)?([\w+.-]*\w)"
    # CMake's FindCUDAToolkit, and its older FindCUDA.
    r"|CUDA::(\w+)\"?\s+but\s+the\s+target\s+was\s+not\s+found|^ *CUDA_(\w+)_LIBRARY \(ADVANCED\)",
    re.MULTILINE,
)
_UNDEFINED = re.compile(r"undefined (?:reference to [`']|symbol: )(\w+)")
# Each library to link with, and how its functions' names start. The first that fits is meant.
_FUNCTIONS = {
    "cublasLt": "cublasLt[A-Z]",
    **{name: f"{name}[A-Z]" for name in ("cublas", "cufft", "curand", "cusolver", "cusparse")},
    **{name: f"{name}[A-Z]" for name in ("cudnn", "nccl", "nvrtc", "hipblas", "hipfft", "hiprand")},
    "rocblas": "rocblas_",
    "nvidia-ml": "nvml[A-Z]",
    "cuda": "cu[A-Z]",
    "gomp": "(GOMP|omp)_",
}


class Supplier(NamedTuple):
    # Patterns for the start of a header's name, and of a library's.
    headers: str
    libraries: str
    name: str
    # gpuci's extra that has it, or else what to do.
    extra: str = ""
    advice: str = ""


def _library(stem: str, name: str) -> Supplier:
    return Supplier(stem, stem, name, "cuda-libraries")


_SUPPLIERS = (
    _library("cublas", "cuBLAS"),
    _library("cufft", "cuFFT"),
    _library("curand", "cuRAND"),
    _library("cusolver", "cuSOLVER"),
    _library("cusparse(?!Lt)", "cuSPARSE"),
    _library("nvrtc", "NVRTC"),
    Supplier(r"nvml\.h", "nvidia-ml|nvml", "NVML", "cuda"),
    Supplier("nvtx3/", "", "NVTX", "cuda"),
    Supplier("cuda_profiler_api|cudaProfiler", "", "the profiler's API", "cuda"),
    Supplier("(thrust|cub|cuda/std|nv)/", "", "CCCL", "cuda"),
    Supplier("", "cuda$|cuda_driver$", "the driver's stubs", "cuda"),
    Supplier(
        "nvToolsExt",
        "nvToolsExt",
        "the old NVTX, which CUDA 12.9 dropped",
        advice="Include <nvtx3/nvToolsExt.h>, which needs no library",
    ),
    Supplier(
        "cudnn_frontend",
        "",
        "cuDNN's frontend",
        advice="Get NVIDIA/cudnn-frontend, and add its include folder with -I",
    ),
    Supplier("cudnn", "cudnn", "cuDNN", advice="Install its development package on the target"),
    Supplier("nccl", "nccl", "NCCL", advice="Install libnccl-dev on the target"),
    Supplier(
        "(cutlass|cute)/",
        "",
        "CUTLASS",
        advice="Get NVIDIA/cutlass, and add its include folder with -I",
    ),
    Supplier(
        "hip/",
        "amdhip64",
        "ROCm's HIP",
        advice="Build the file with hipcc. In `kernels`, set `language: hip`",
    ),
    Supplier(
        "(torch|ATen|c10)/",
        "(torch|c10)(_|$)",
        "PyTorch",
        advice="Activate the Python environment that has torch, or install torch on the target",
    ),
    Supplier(r"Python\.h", "", "Python's headers", advice="Install python3-dev on the target"),
    Supplier("pybind11/", "", "pybind11", advice="Install pybind11-dev on the target"),
    Supplier("g(test|mock)/", "gtest", "GoogleTest", advice="Install libgtest-dev on the target"),
    Supplier(
        r"mpi\.h",
        "mpi$",
        "MPI",
        advice="Install libopenmpi-dev on the target, and add the flags that `mpicxx -show` prints",
    ),
)
_ROCM = re.compile(r"(?:hip|roc)(?:blas(?:lt)?|cub|fft|rand|solver|sparse|prim|thrust|wmma)|rccl")


class Header(NamedTuple):
    name: str
    included_by: str


def missing_header(output: str) -> Header | None:
    if not (found := _HEADER.search(output)):
        return None
    place = output[: found.start()].rpartition("\n")[2]
    return Header("".join(found.groups("")), re.split("[:(]", place)[0])


def missing_libraries(output: str) -> list[str]:
    return list(dict.fromkeys(map("".join, _LIBRARY.findall(output))))


def unlinked_libraries(output: str) -> list[str]:
    """The libraries that define the functions which a link left undefined."""
    owners = (
        next((name for name, start in _FUNCTIONS.items() if re.match(start, function)), None)
        for function in set(_UNDEFINED.findall(output))
    )
    return sorted(set(filter(None, owners)))


def supplier_of(name: str, is_header: bool, for_amd: bool) -> Supplier | None:
    name = re.sub("^thrust/", "rocthrust/", name) if for_amd else name
    if rocm := _ROCM.match(name):
        advice = f"Install {rocm[0]}-dev on the target"
        return Supplier("", "", f"ROCm's {rocm[0]}", advice=advice)
    for each in _SUPPLIERS:
        pattern = each.headers if is_header else each.libraries
        # No NVIDIA package helps a build for AMD, and that build uses hipcc already.
        is_relevant = not for_amd or not (each.extra or each.headers == "hip/")
        if pattern and is_relevant and re.match(pattern, name):
            return each
    return None
