// What half and bfloat16 share. Each operation is done in double and rounded once.
#pragma once
#include <stdint.h>

#include <type_traits>

#include "atomics.h"
#include "rounding.h"

// clang-format off
#define GPUCI_FLOAT16_MATHS(X)                                                       \
  X(ceil, ::ceil(x)) X(floor, ::floor(x)) X(trunc, ::trunc(x)) X(rint, ::rint(x))    \
  X(exp, ::exp(x)) X(exp2, ::exp2(x)) X(exp10, ::pow(10, x))                         \
  X(log, ::log(x)) X(log2, ::log2(x)) X(log10, ::log10(x))                           \
  X(sin, ::sin(x)) X(cos, ::cos(x)) X(tanh, ::tanh(x))                               \
  X(sqrt, ::sqrt(x)) X(rcp, 1 / x) X(rsqrt, 1 / ::sqrt(x))
// clang-format on
#define GPUCI_FLOAT16_ARITHMETIC(X) X(add, +) X(sub, -) X(mul, *) X(div, /)
#define GPUCI_FLOAT16_COMPARISONS(X) X(eq, ==) X(lt, <) X(le, <=) X(gt, >) X(ge, >=)

namespace gpuci::cpu {

// The functions are friends, found by argument-dependent lookup, so one definition serves both
// formats.
template <class Self, class Raw, int kFractionBits>
struct Float16 {
  Float16() = default;
  constexpr Float16(Raw raw) : bits(raw.x) {}
  template <class Number, class = std::enable_if_t<std::is_arithmetic_v<Number>>>
  Float16(Number x) : bits(encode(x, Rounding::rn)) {}

  operator Raw() const { return {bits}; }
  operator float() const {
    const int exponent = (bits & 0x7fff) >> kFractionBits, fraction = bits & (kImplicitOne - 1);
    const float magnitude =
        (bits & 0x7fff) >= kInfinity ? (fraction ? NAN : INFINITY)
        : exponent ? ldexpf(fraction + kImplicitOne, exponent - 1 + kMinExponent - kFractionBits)
                   : ldexpf(fraction, kMinExponent - kFractionBits);
    return bits & 0x8000 ? -magnitude : magnitude;
  }

  static Self rounded(double x, Rounding mode) { return Raw{encode(x, mode)}; }
  template <class Integer>
  static Integer integer(Self x, Rounding mode) {
    return to_integer<Integer>(float(x), mode);
  }

#define GPUCI_DEFINE(name, op)                                               \
  friend Self operator op(Self a, Self b) { return double(a) op double(b); } \
  friend Self& operator op## = (Self & a, Self b) { return a = a op b; }     \
  friend Self __h##name(Self a, Self b) { return a op b; }                   \
  friend Self __h##name##_rn(Self a, Self b) { return a op b; }
  GPUCI_FLOAT16_ARITHMETIC(GPUCI_DEFINE)
#undef GPUCI_DEFINE

#define GPUCI_DEFINE(name, op)                                             \
  friend bool operator op(Self a, Self b) { return float(a) op float(b); } \
  friend bool __h##name(Self a, Self b) { return a op b; }
  GPUCI_FLOAT16_COMPARISONS(GPUCI_DEFINE)
#undef GPUCI_DEFINE

#define GPUCI_DEFINE(name, result) \
  friend Self h##name(Self a) {    \
    const double x = a;            \
    return result;                 \
  }
  GPUCI_FLOAT16_MATHS(GPUCI_DEFINE)
#undef GPUCI_DEFINE

  friend Self operator+(Self a) { return a; }
  friend Self operator-(Self a) { return -float(a); }
  friend Self& operator++(Self& a) { return a += Self(1); }
  friend Self& operator--(Self& a) { return a -= Self(1); }
  friend Self operator++(Self& a, int) { return std::exchange(a, a + Self(1)); }
  friend Self operator--(Self& a, int) { return std::exchange(a, a - Self(1)); }
  friend bool operator!=(Self a, Self b) { return !(a == b); }
  friend bool __hne(Self a, Self b) { return a < b || a > b; }
  friend Self __hneg(Self a) { return -a; }
  friend Self __habs(Self a) { return fabsf(a); }
  friend Self __hmin(Self a, Self b) { return fminf(a, b); }
  friend Self __hmax(Self a, Self b) { return fmaxf(a, b); }
  friend Self __hfma(Self a, Self b, Self c) { return double(a) * double(b) + double(c); }
  friend bool __hisnan(Self a) { return a != a; }
  friend int __hisinf(Self a) { return (float(a) == INFINITY) - (float(a) == -INFINITY); }
  friend Self atomicAdd(Self* address, Self value) {
    return update(address, [=](Self old) { return old + value; });
  }

  uint16_t bits;

 private:
  static constexpr int kImplicitOne = 1 << kFractionBits;
  static constexpr int kInfinity = 0x8000 - kImplicitOne;
  static constexpr int kMinExponent = 2 - (1 << (14 - kFractionBits));

  static uint16_t encode(double x, Rounding mode) {
    const int sign = signbit(x) ? 0x8000 : 0;
    if (isnan(x)) return 0x7fff;
    if (isinf(x)) return sign | kInfinity;
    const int exponent = ilogb(x) > kMinExponent ? ilogb(x) : kMinExponent;
    const int significand = fabs(round_to_whole(ldexp(x, kFractionBits - exponent), mode));
    // The implicit leading bit carries into the exponent, which also makes subnormals come out
    // right.
    const int magnitude = ((exponent - kMinExponent) << kFractionBits) + significand;
    if (magnitude < kInfinity) return sign | magnitude;
    const bool outwards = mode == Rounding::rn || mode == (sign ? Rounding::rd : Rounding::ru);
    return sign | (outwards ? kInfinity : kInfinity - 1);
  }
};

template <class Self, class Half>
struct alignas(4) Float16Pair {
  Float16Pair() = default;
  Float16Pair(Half x, Half y) : x(x), y(y) {}

#define GPUCI_DEFINE(name, op)                                                 \
  friend Self operator op(Self a, Self b) { return {a.x op b.x, a.y op b.y}; } \
  friend Self& operator op## = (Self & a, Self b) { return a = a op b; }       \
  friend Self __h##name##2(Self a, Self b) { return a op b; }                  \
  friend Self __h##name##2_rn(Self a, Self b) { return a op b; }
  GPUCI_FLOAT16_ARITHMETIC(GPUCI_DEFINE)
#undef GPUCI_DEFINE

#define GPUCI_DEFINE(name, op)                                                 \
  friend bool operator op(Self a, Self b) { return a.x op b.x && a.y op b.y; } \
  friend bool __hb##name##2(Self a, Self b) { return a op b; }                 \
  friend Self __h##name##2(Self a, Self b) { return {a.x op b.x, a.y op b.y}; }
  GPUCI_FLOAT16_COMPARISONS(GPUCI_DEFINE)
#undef GPUCI_DEFINE

#define GPUCI_DEFINE(name, result) \
  friend Self h2##name(Self a) { return {h##name(a.x), h##name(a.y)}; }
  GPUCI_FLOAT16_MATHS(GPUCI_DEFINE)
#undef GPUCI_DEFINE

  friend Self operator-(Self a) { return {-a.x, -a.y}; }
  friend bool operator!=(Self a, Self b) { return a.x != b.x && a.y != b.y; }
  friend Self __hne2(Self a, Self b) { return {__hne(a.x, b.x), __hne(a.y, b.y)}; }
  friend Self __h2div(Self a, Self b) { return a / b; }
  friend Self __hneg2(Self a) { return -a; }
  friend Self __habs2(Self a) { return {__habs(a.x), __habs(a.y)}; }
  friend Self __hmin2(Self a, Self b) { return {__hmin(a.x, b.x), __hmin(a.y, b.y)}; }
  friend Self __hmax2(Self a, Self b) { return {__hmax(a.x, b.x), __hmax(a.y, b.y)}; }
  friend Self __hfma2(Self a, Self b, Self c) {
    return {__hfma(a.x, b.x, c.x), __hfma(a.y, b.y, c.y)};
  }
  friend float __low2float(Self a) { return a.x; }
  friend float __high2float(Self a) { return a.y; }
  friend Self __lowhigh2highlow(Self a) { return {a.y, a.x}; }
  friend Self atomicAdd(Self* address, Self value) {
    return update(address, [=](Self old) { return old + value; });
  }

  Half x, y;
};

}  // namespace gpuci::cpu

#define GPUCI_FLOAT16_INTEGER(name, Half, integer_name, Integer)                  \
  GPUCI_ROUNDED(__##name##2##integer_name, Integer, Half, Half::integer<Integer>) \
  GPUCI_ROUNDED(__##integer_name##2##name, Half, Integer, Half::rounded)

// Defines a format's two types, and the functions that carry its name.
#define GPUCI_FLOAT16(name, Half, Pair, fraction_bits)                       \
  struct Half##_raw {                                                        \
    unsigned short x;                                                        \
  };                                                                         \
  struct Half : gpuci::cpu::Float16<Half, Half##_raw, fraction_bits> {       \
    using Float16::Float16;                                                  \
  };                                                                         \
  struct Pair : gpuci::cpu::Float16Pair<Pair, Half> {                        \
    using Float16Pair::Float16Pair;                                          \
  };                                                                         \
  GPUCI_ROUNDED(__float2##name, Half, float, Half::rounded)                  \
  GPUCI_FLOAT16_INTEGER(name, Half, short, short)                            \
  GPUCI_FLOAT16_INTEGER(name, Half, ushort, unsigned short)                  \
  GPUCI_FLOAT16_INTEGER(name, Half, int, int)                                \
  GPUCI_FLOAT16_INTEGER(name, Half, uint, unsigned)                          \
  GPUCI_FLOAT16_INTEGER(name, Half, ll, long long)                           \
  GPUCI_FLOAT16_INTEGER(name, Half, ull, unsigned long long)                 \
  inline Half __float2##name(float x) { return x; }                          \
  inline Half __double2##name(double x) { return x; }                        \
  inline float __##name##2float(Half x) { return x; }                        \
  inline short __##name##_as_short(Half x) { return x.bits; }                \
  inline unsigned short __##name##_as_ushort(Half x) { return x.bits; }      \
  inline Half __ushort_as_##name(unsigned short x) { return Half##_raw{x}; } \
  inline Half __short_as_##name(short x) { return __ushort_as_##name(x); }   \
  inline Pair make_##name##2(Half x, Half y) { return {x, y}; }              \
  inline Pair __halves2##name##2(Half x, Half y) { return {x, y}; }          \
  inline Pair __##name##2##name##2(Half x) { return {x, x}; }                \
  inline Pair __float2##name##2_rn(float x) { return {x, x}; }               \
  inline Pair __floats2##name##2_rn(float x, float y) { return {x, y}; }     \
  inline Pair __float22##name##2_rn(float2 a) { return {a.x, a.y}; }         \
  inline float2 __##name##22float2(Pair a) { return {a.x, a.y}; }            \
  inline Half __low2##name(Pair a) { return a.x; }                           \
  inline Half __high2##name(Pair a) { return a.y; }                          \
  inline Pair __low2##name##2(Pair a) { return {a.x, a.x}; }                 \
  inline Pair __high2##name##2(Pair a) { return {a.y, a.y}; }                \
  inline Pair __lows2##name##2(Pair a, Pair b) { return {a.x, b.x}; }        \
  inline Pair __highs2##name##2(Pair a, Pair b) { return {a.y, b.y}; }
