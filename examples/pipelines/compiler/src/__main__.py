"""Compiles an expression in x to a CUDA kernel that applies it to every element."""

import ast
import sys

expression = ast.unparse(ast.parse(sys.argv[1], mode="eval"))
print(f"""__global__ void apply(float* data, int n) {{
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  const float x = data[i];
  data[i] = {expression};
}}""")
