#pragma once
#include <math.h>

#include "cuda_runtime.h"

#define GPUCI_COMPLEX(Complex, Pair, T, f)                                            \
  typedef Pair Complex;                                                               \
  inline Complex make_##Complex(T real, T imaginary) { return {real, imaginary}; }    \
  inline T cuCreal##f(Complex a) { return a.x; }                                      \
  inline T cuCimag##f(Complex a) { return a.y; }                                      \
  inline T cuCabs##f(Complex a) { return hypot##f(a.x, a.y); }                        \
  inline Complex cuConj##f(Complex a) { return {a.x, -a.y}; }                         \
  inline Complex cuCadd##f(Complex a, Complex b) { return {a.x + b.x, a.y + b.y}; }   \
  inline Complex cuCsub##f(Complex a, Complex b) { return {a.x - b.x, a.y - b.y}; }   \
  inline Complex cuCmul##f(Complex a, Complex b) {                                    \
    return {a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x};                            \
  }                                                                                   \
  inline Complex cuCfma##f(Complex a, Complex b, Complex c) {                         \
    return cuCadd##f(cuCmul##f(a, b), c);                                             \
  }                                                                                   \
  inline Complex cuCdiv##f(Complex a, Complex b) {                                    \
    const long double x = b.x, y = b.y, square = x * x + y * y; /* cannot overflow */ \
    return {T((a.x * x + a.y * y) / square), T((a.y * x - a.x * y) / square)};        \
  }

GPUCI_COMPLEX(cuFloatComplex, float2, float, f)
GPUCI_COMPLEX(cuDoubleComplex, double2, double, )
#undef GPUCI_COMPLEX

typedef cuFloatComplex cuComplex;
inline cuComplex make_cuComplex(float real, float imaginary) { return {real, imaginary}; }
inline cuDoubleComplex cuComplexFloatToDouble(cuComplex a) { return {a.x, a.y}; }
inline cuComplex cuComplexDoubleToFloat(cuDoubleComplex a) { return {float(a.x), float(a.y)}; }
