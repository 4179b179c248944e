nvcc_flags: [-O3, --extended-lambda]
kernels:
  - "*.cu"
  - {files: provokes_errors.cu, allow_gpu_errors: true}
  - {files: graphs.cu, flags: -rdc=true}
