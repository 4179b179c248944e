# No targets, so gpuci uses this machine's GPU, or its CPU if there is no GPU driver.

kernels:
  - files: "*.cu"

  - files: histogram.cu
    args: [matmul.cu]
    data: matmul.cu
    expect: ^Counted \d+ bytes

  # It has no main(), so this says how to launch it, and what is right.
  - files: inverse_sqrt.cu
    launches:
      - kernel: inverse_sqrt
        params: {n: [1000, 1 << 20]}
        grid: ceil_div(n, 256)
        block: 256
        args:
          x: {size: n, range: [0.01, 100]}
          y: {size: n, mode: out}
          n: n
        bytes: 8 * n
        reference: reference.py:inverse_sqrt
