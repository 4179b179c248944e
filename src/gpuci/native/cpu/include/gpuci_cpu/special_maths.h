// Special functions, and arithmetic with directed rounding.
#pragma once
#include "maths.h"
#include "rounding.h"

namespace gpuci::cpu {

double inverse_erf(double y);
double inverse_erfc(double y);
double scaled_erfc(double x);
double modified_bessel(int order, double x);

enum class Arithmetic { kAdd, kMultiply, kDivide, kRoot, kFused };
float rounded(Arithmetic operation, Rounding mode, float x, float y = 0, float z = 0);
double rounded(Arithmetic operation, Rounding mode, double x, double y = 0, double z = 0);

template <class T>
double length(int count, const T* parts) {
  double result = 0;
  while (count--) result = hypot(result, double(*parts++));
  return result;
}

}  // namespace gpuci::cpu

#define GPUCI_SPECIAL(name, result)                         \
  inline double name(double x) { return result; }           \
  inline float name##f(float x) { return name(double(x)); } \
  inline float name(float x) { return name##f(x); }
GPUCI_SPECIAL(erfinv, gpuci::cpu::inverse_erf(x))
GPUCI_SPECIAL(erfcinv, gpuci::cpu::inverse_erfc(x))
GPUCI_SPECIAL(erfcx, gpuci::cpu::scaled_erfc(x))
GPUCI_SPECIAL(normcdfinv, -M_SQRT2* erfcinv(2 * x))
GPUCI_SPECIAL(cyl_bessel_i0, gpuci::cpu::modified_bessel(0, x))
GPUCI_SPECIAL(cyl_bessel_i1, gpuci::cpu::modified_bessel(1, x))
#undef GPUCI_SPECIAL

#define GPUCI_NORMS(T, f)                                                                       \
  inline T norm##f(int count, const T* parts) { return gpuci::cpu::length(count, parts); }      \
  inline T rnorm##f(int count, const T* parts) { return 1 / gpuci::cpu::length(count, parts); } \
  inline T norm4d##f(T x, T y, T z, T w) { return hypot(norm3d(x, y, z), double(w)); }          \
  inline T rnorm4d##f(T x, T y, T z, T w) { return 1 / norm4d(x, y, z, w); }
GPUCI_NORMS(double, )
GPUCI_NORMS(float, f)
#undef GPUCI_NORMS

#define GPUCI_IN_MODE(mode, operation, ...)                                                     \
  {                                                                                             \
    return rounded(gpuci::cpu::Arithmetic::operation, gpuci::cpu::Rounding::mode, __VA_ARGS__); \
  }
#define GPUCI_DIRECTED(prefix, fma, T, mode)                                                  \
  inline T prefix##add_##mode(T x, T y)                                                       \
      GPUCI_IN_MODE(mode, kAdd, x, y) inline T prefix##sub_##mode(T x, T y)                   \
          GPUCI_IN_MODE(mode, kAdd, x, -y) inline T prefix##mul_##mode(T x, T y)              \
              GPUCI_IN_MODE(mode, kMultiply, x, y) inline T prefix##div_##mode(T x, T y)      \
                  GPUCI_IN_MODE(mode, kDivide, x, y) inline T prefix##rcp_##mode(T x)         \
                      GPUCI_IN_MODE(mode, kDivide, T(1), x) inline T prefix##sqrt_##mode(T x) \
                          GPUCI_IN_MODE(mode, kRoot, x) inline T fma##_##mode(T x, T y, T z)  \
                              GPUCI_IN_MODE(mode, kFused, x, y, z)
#define GPUCI_DIRECTED_BOTH(mode) \
  GPUCI_DIRECTED(__f, __fmaf, float, mode) GPUCI_DIRECTED(__d, __fma, double, mode)
GPUCI_DIRECTED_BOTH(rz)
GPUCI_DIRECTED_BOTH(ru)
GPUCI_DIRECTED_BOTH(rd)
#undef GPUCI_DIRECTED_BOTH
#undef GPUCI_DIRECTED
#undef GPUCI_IN_MODE
