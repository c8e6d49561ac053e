// sycl_ext_oneapi_complex. It computes as std::complex does, in float for a half.
//
// <complex> takes long to compile, so sycl.hpp includes this only if the program has defined the
// extension's macro.
#pragma once

#include <sycl/builtins/overloads.hpp>
#include <sycl/marray.hpp>
#include <sycl/stream.hpp>

#include <complex>

#ifndef SYCL_EXT_ONEAPI_COMPLEX
#define SYCL_EXT_ONEAPI_COMPLEX 1
#endif

CLIFFLESS_BEGIN_SYCL

namespace ext::oneapi::experimental {
template <typename T> class complex;
} // namespace ext::oneapi::experimental

namespace detail {

using ext::oneapi::experimental::complex;

template <typename T> inline constexpr bool is_complex<complex<T>> = true;

template <typename T> using StandardComplex = std::complex<builtins::Promoted<T>>;
template <typename T> constexpr StandardComplex<T> to_standard(const complex<T>& z) { return z; }

/// The type of a real or complex number's parts. It has none for any other type.
template <typename T, typename = void> struct Part {};
template <typename T>
struct Part<T, std::enable_if_t<builtins::is_real<T> || std::is_integral_v<T>>> {
  using type = T;
};
template <typename T> struct Part<complex<T>> : Part<T> {};

/// The widest floating-point type among the parts of some numbers, or of arrays of them.
template <typename... X>
using PartOf = std::conditional_t<
    (std::is_same_v<typename Part<ElementOf<X>>::type, double> || ...), double,
    std::conditional_t<
        (std::is_same_v<typename Part<ElementOf<X>>::type, float> || ...), float,
        std::conditional_t<(std::is_integral_v<ElementOf<X>> && ...), double, half>>>;

/// `T`, or an marray of them if one of the operands is one.
template <typename T, typename X, typename Y = X>
using ShapedLike =
    std::enable_if_t<!Elements<X>::is_vec && !Elements<Y>::is_vec &&
                         (!Elements<X>::is_array || !Elements<Y>::is_array ||
                          Elements<X>::count == Elements<Y>::count),
                     WithElement<std::conditional_t<Elements<X>::is_array, X, Y>, T>>;

template <typename X, typename Y = X>
using IfComplex = std::enable_if_t<is_complex<ElementOf<X>> || is_complex<ElementOf<Y>>, int>;

/// `function` of the operands, or of their elements, as std::complex with parts like `T`.
template <typename Result, typename T, typename Function, typename... Operands>
constexpr Result each_complex(const Function& function, const Operands&... operands) {
  const auto of_numbers = [&](const auto&... x) {
    return function(detail::to_standard(complex<T>(x))...);
  };
  if constexpr (Elements<Result>::is_array)
    return detail::elementwise<Result>(of_numbers, operands...);
  else
    return static_cast<Result>(of_numbers(operands...));
}

} // namespace detail

namespace ext::oneapi::experimental {

template <typename T> class complex {
  static_assert(detail::builtins::is_real<T>, "a complex number's parts are half, float or double");

public:
  using value_type = T;

  constexpr complex(T real = T(), T imaginary = T()) : real_(real), imaginary_(imaginary) {}
  /// A number converts to a half by a constructor, which could not be followed by the one above.
  template <typename X,
            std::enable_if_t<std::is_same_v<T, half> && std::is_arithmetic_v<X>, int> = 0>
  constexpr complex(X real) : complex(T(real)) {}
  template <typename X>
  constexpr complex(const complex<X>& z) : complex(T(z.real()), T(z.imag())) {}
  template <typename X>
  constexpr complex(const std::complex<X>& z) : complex(T(z.real()), T(z.imag())) {}

  template <typename X> constexpr operator std::complex<X>() const {
    return {X(real_), X(imaginary_)};
  }

  constexpr T real() const { return real_; }
  constexpr T imag() const { return imaginary_; }
  constexpr void real(T value) { real_ = value; }
  constexpr void imag(T value) { imaginary_ = value; }

#define CLIFFLESS_COMPLEX_ARITHMETIC(op)                                                           \
  friend complex operator op(const complex& z, const complex& w) {                                 \
    return detail::to_standard(z) op detail::to_standard(w);                                       \
  }                                                                                                \
  template <typename X, IfReal<X> = 0> friend complex operator op(const complex& z, const X& y) {  \
    return detail::to_standard(z) op detail::builtins::promote<T>(y);                              \
  }                                                                                                \
  template <typename X, IfReal<X> = 0> friend complex operator op(const X& x, const complex& w) {  \
    return detail::builtins::promote<T>(x) op detail::to_standard(w);                              \
  }                                                                                                \
  template <typename X, IfReal<X> = 0> friend complex& operator op## = (complex & z, const X& y) { \
    return z = z op y;                                                                             \
  }                                                                                                \
  friend complex& operator op## = (complex & z, const complex& w) { return z = z op w; }

private:
  template <typename X>
  using IfReal =
      std::enable_if_t<!detail::Elements<X>::is_array && std::is_convertible_v<const X&, T>, int>;

public:
  CLIFFLESS_COMPLEX_ARITHMETIC(+)
  CLIFFLESS_COMPLEX_ARITHMETIC(-)
  CLIFFLESS_COMPLEX_ARITHMETIC(*)
  CLIFFLESS_COMPLEX_ARITHMETIC(/)
#undef CLIFFLESS_COMPLEX_ARITHMETIC

  friend constexpr complex operator+(const complex& z) { return z; }
  friend constexpr complex operator-(const complex& z) { return {-z.real_, -z.imaginary_}; }

  friend constexpr bool operator==(const complex& z, const complex& w) {
    return z.real_ == w.real_ && z.imaginary_ == w.imaginary_;
  }
  friend constexpr bool operator!=(const complex& z, const complex& w) { return !(z == w); }

  template <typename Char, typename Traits>
  friend std::basic_istream<Char, Traits>& operator>>(std::basic_istream<Char, Traits>& in,
                                                      complex& z) {
    if (detail::StandardComplex<T> read; in >> read) z = read;
    return in;
  }
  template <typename Char, typename Traits>
  friend std::basic_ostream<Char, Traits>& operator<<(std::basic_ostream<Char, Traits>& out,
                                                      const complex& z) {
    return out << detail::to_standard(z);
  }
  friend const stream& operator<<(const stream& out, const complex& z) {
    return out << '(' << z.real_ << ',' << z.imaginary_ << ')';
  }

private:
  T real_, imaginary_;
};

// Each function takes numbers, or marrays of them.

#define CLIFFLESS_COMPLEX_FUNCTION(name, Element, ...)                                             \
  template <typename X, typename T = detail::PartOf<X>,                                            \
            typename Result = detail::ShapedLike<Element, X>, __VA_ARGS__ = 0>                     \
  constexpr Result name(const X& x) {                                                              \
    return detail::each_complex<Result, T>([](auto z) { return std::name(z); }, x);                \
  }
#define CLIFFLESS_OF_ANY_NUMBER(name, Element) CLIFFLESS_COMPLEX_FUNCTION(name, Element, int)
#define CLIFFLESS_OF_COMPLEX(name)                                                                 \
  CLIFFLESS_COMPLEX_FUNCTION(name, complex<T>, detail::IfComplex<X>)

CLIFFLESS_OF_ANY_NUMBER(real, T)
CLIFFLESS_OF_ANY_NUMBER(imag, T)
CLIFFLESS_OF_ANY_NUMBER(arg, T)
CLIFFLESS_OF_ANY_NUMBER(norm, T)
CLIFFLESS_OF_ANY_NUMBER(conj, complex<T>)
CLIFFLESS_OF_ANY_NUMBER(proj, complex<T>)
CLIFFLESS_COMPLEX_FUNCTION(abs, T, detail::IfComplex<X>)
CLIFFLESS_OF_COMPLEX(acos)
CLIFFLESS_OF_COMPLEX(acosh)
CLIFFLESS_OF_COMPLEX(asin)
CLIFFLESS_OF_COMPLEX(asinh)
CLIFFLESS_OF_COMPLEX(atan)
CLIFFLESS_OF_COMPLEX(atanh)
CLIFFLESS_OF_COMPLEX(cos)
CLIFFLESS_OF_COMPLEX(cosh)
CLIFFLESS_OF_COMPLEX(exp)
CLIFFLESS_OF_COMPLEX(log)
CLIFFLESS_OF_COMPLEX(log10)
CLIFFLESS_OF_COMPLEX(sin)
CLIFFLESS_OF_COMPLEX(sinh)
CLIFFLESS_OF_COMPLEX(sqrt)
CLIFFLESS_OF_COMPLEX(tan)
CLIFFLESS_OF_COMPLEX(tanh)
#undef CLIFFLESS_COMPLEX_FUNCTION
#undef CLIFFLESS_OF_ANY_NUMBER
#undef CLIFFLESS_OF_COMPLEX

template <typename X, typename Y, detail::IfComplex<X, Y> = 0, typename T = detail::PartOf<X, Y>,
          typename Result = detail::ShapedLike<complex<T>, X, Y>>
Result pow(const X& base, const Y& exponent) {
  return detail::each_complex<Result, T>([](auto z, auto w) { return std::pow(z, w); }, base,
                                         exponent);
}

template <typename X, typename Y = detail::ElementOf<X>, typename T = detail::PartOf<X, Y>,
          std::enable_if_t<!detail::is_complex<detail::ElementOf<X>> &&
                               !detail::is_complex<detail::ElementOf<Y>>,
                           int> = 0,
          typename Result = detail::ShapedLike<complex<T>, X, Y>>
Result polar(const X& magnitude, const Y& angle = Y()) {
  return detail::each_complex<Result, T>(
      [](auto rho, auto theta) { return std::polar(rho.real(), theta.real()); }, magnitude, angle);
}

} // namespace ext::oneapi::experimental

CLIFFLESS_END_SYCL
