// Special functions, and arithmetic with directed rounding.
#include <fenv.h>

#include "gpuci_cpu/special_maths.h"

namespace gpuci::cpu {
namespace {

constexpr int kMaxNewtonSteps = 50;

template <class T>
T compute_rounded(Arithmetic operation, Rounding mode, T first, T second, T third) {
  static constexpr int kModes[] = {FE_TONEAREST, FE_TOWARDZERO, FE_UPWARD, FE_DOWNWARD};
  // Volatile keeps the arithmetic between the two changes of mode.
  volatile T x = first, y = second, z = third;
  const int before = fegetround();
  fesetround(kModes[int(mode)]);
  x = operation == Arithmetic::kAdd        ? x + y
      : operation == Arithmetic::kMultiply ? x * y
      : operation == Arithmetic::kDivide   ? x / y
      : operation == Arithmetic::kRoot     ? sqrt(x)
                                           : fma(x, y, z);
  fesetround(before);
  return x;
}

}  // namespace

float rounded(Arithmetic operation, Rounding mode, float x, float y, float z) {
  return compute_rounded(operation, mode, x, y, z);
}
double rounded(Arithmetic operation, Rounding mode, double x, double y, double z) {
  return compute_rounded(operation, mode, x, y, z);
}

double scaled_erfc(double x) {
  if (x < 25) return expl(1.0L * x * x) * erfcl(x);
  // The asymptotic series, whose terms are by now falling fast.
  double sum = 1, term = 1;
  for (int k = 1; k < 10; ++k) sum += term *= (0.5 - k) / x / x;
  return sum * (M_2_SQRTPI / 2) / x;
}

double inverse_erf(double y) {
  if (!(fabs(y) <= 0.5)) return copysign(inverse_erfc(1 - fabs(y)), y);
  double x = y / M_2_SQRTPI;
  for (int step = 0; step < 5; ++step) x -= (erf(x) - y) * exp(x * x) / M_2_SQRTPI;
  return x;
}

double inverse_erfc(double y) {
  if (!(y >= 0 && y <= 2)) return NAN;
  if (y > 1.5) return -inverse_erfc(2 - y);
  if (y >= 0.5) return inverse_erf(1 - y);
  if (y == 0) return INFINITY;
  // Newton's method on the logarithm, which is concave, so it closes in from above.
  double x = sqrt(-log(y));
  for (int step = 0; step < kMaxNewtonSteps; ++step) {
    const double scaled = scaled_erfc(x);
    const double next = x + (log(scaled) - x * x - log(y)) * scaled / M_2_SQRTPI;
    if (next >= x) break;
    x = next;
  }
  return x;
}

// The power series. Its terms have one sign, so nothing cancels.
double modified_bessel(int order, double x) {
  long double term = order ? x / 2 : 1, sum = term;
  for (int k = 1; isfinite(double(sum)) && sum + term != sum; ++k)
    sum += term *= 0.25L * x * x / k / (k + order);
  return sum;
}

}  // namespace gpuci::cpu
