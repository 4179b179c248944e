// HIP's vector types, which unlike CUDA's have constructors and arithmetic.
#pragma once
#include <type_traits>

namespace gpuci::cpu {

template <class T, int Count>
struct Elements;
template <class T>
struct Elements<T, 1> {
  T x;
};
template <class T>
struct alignas(2 * sizeof(T)) Elements<T, 2> {
  T x, y;
};
template <class T>
struct Elements<T, 3> {
  T x, y, z;
};
template <class T>
struct alignas(4 * sizeof(T)) Elements<T, 4> {
  T x, y, z, w;
};

}  // namespace gpuci::cpu

template <class T, int Count>
struct HIP_vector_type : gpuci::cpu::Elements<T, Count> {
  HIP_vector_type() = default;
  template <class... Values, class = std::enable_if_t<sizeof...(Values) == Count &&
                                                      (std::is_convertible_v<Values, T> && ...)>>
  constexpr HIP_vector_type(Values... values) : gpuci::cpu::Elements<T, Count>{T(values)...} {}
  // One value goes to every element.
  template <int Others = Count - 1, class = std::enable_if_t<Others != 0>>
  explicit HIP_vector_type(T value) {
    for (int i = 0; i < Count; ++i) (*this)[i] = value;
  }

  T& operator[](int index) { return (&this->x)[index]; }
  T operator[](int index) const { return (&this->x)[index]; }

#define GPUCI_ELEMENTWISE(op)                                                                \
  HIP_vector_type& operator op## = (const HIP_vector_type& other) {                          \
    for (int i = 0; i < Count; ++i) (*this)[i] op## = other[i];                              \
    return *this;                                                                            \
  }                                                                                          \
  HIP_vector_type& operator op## = (T value) { return *this op## = HIP_vector_type(value); } \
  friend HIP_vector_type operator op(HIP_vector_type a, const HIP_vector_type& b) {          \
    return a op## = b;                                                                       \
  }                                                                                          \
  friend HIP_vector_type operator op(HIP_vector_type a, T b) { return a op## = b; }          \
  friend HIP_vector_type operator op(T a, const HIP_vector_type& b) {                        \
    return HIP_vector_type(a) op## = b;                                                      \
  }
  GPUCI_ELEMENTWISE(+)
  GPUCI_ELEMENTWISE(-)
  GPUCI_ELEMENTWISE(*)
  GPUCI_ELEMENTWISE(/)
  GPUCI_ELEMENTWISE(%)
  GPUCI_ELEMENTWISE(&)
  GPUCI_ELEMENTWISE(|)
  GPUCI_ELEMENTWISE(^)
#undef GPUCI_ELEMENTWISE

  HIP_vector_type operator-() const { return *this * T(-1); }
  friend bool operator==(const HIP_vector_type& a, const HIP_vector_type& b) {
    for (int i = 0; i < Count; ++i) {
      if (a[i] != b[i]) return false;
    }
    return true;
  }
  friend bool operator!=(const HIP_vector_type& a, const HIP_vector_type& b) { return !(a == b); }
};
