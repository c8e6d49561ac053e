// Arguments for math functions, and the error of their results.
#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <random>
#include <sstream>
#include <string>
#include <vector>

namespace accuracy {

/// In units in the last place of `exact`. Infinite for a wrong NaN or a zero of the wrong sign.
template <typename T, typename Exact> Exact ulps(T result, Exact exact) {
  using Limits = std::numeric_limits<T>;
  constexpr Exact wrong = std::numeric_limits<Exact>::infinity();
  if (std::isnan(result) || std::isnan(exact))
    return std::isnan(result) && std::isnan(exact) ? 0 : wrong;
  if (exact == 0 && std::signbit(result) != std::signbit(exact)) return wrong;
  if (std::isinf(exact)) return result == exact ? 0 : wrong;
  // Infinity follows the largest number.
  const Exact beyond = std::ldexp(Exact{1}, Limits::max_exponent);
  exact = std::clamp(exact, -beyond, beyond);
  const int exponent =
      std::clamp(std::ilogb(exact), Limits::min_exponent - 1, Limits::max_exponent - 1);
  return std::ldexp(std::fabs(std::clamp<Exact>(result, -beyond, beyond) - exact),
                    Limits::digits - 1 - exponent);
}

/// Keeps the worst of many results.
struct Worst {
  long double error = 0;
  std::string where;

  template <typename T> void add(T x, T y, T result, long double exact) {
    const long double found = ulps(result, exact);
    if (found <= error) return;
    error = found;
    std::ostringstream text;
    text.precision(std::numeric_limits<T>::max_digits10);
    text << "(" << x << ", " << y << ") gave " << result << " for " << exact;
    where = text.str();
  }
};

template <typename T> struct Arguments {
  std::vector<T> x, y;
};

/// Every pair of special values, and then random ones: of any size, moderate, and near the places
/// where exponentials overflow.
template <typename T> Arguments<T> arguments(std::size_t count) {
  using Limits = std::numeric_limits<T>;
  std::vector<T> special = {0, 0.25, 0.5, 1, 1.5, 2, 3, 10, 1000};
  special.insert(special.end(), {Limits::denorm_min(), Limits::min(), Limits::max(),
                                 Limits::infinity(), Limits::quiet_NaN()});
  // Where SLEEF's tgamma and lgamma, and glibc's remainder, go wrong.
  special.insert(special.end(), {T(34.9953156), T(4.03802239e36), T(1.5909985212735699e-276)});
  Arguments<T> result;
  for (const T x : special)
    for (const T y : special)
      for (const int signs : {0, 1, 2, 3}) {
        result.x.push_back(signs % 2 == 0 ? x : -x);
        result.y.push_back(signs / 2 == 0 ? y : -y);
      }

  std::mt19937_64 random(count);
  const auto draw = [&]() -> T {
    const T unit = std::uniform_real_distribution<T>(-1, 1)(random);
    const auto exponent = [&](int low, int high) {
      return std::uniform_int_distribution<int>(low, high)(random);
    };
    switch (random() % 8) {
    case 0:
    case 1:
      return std::ldexp(unit,
                        exponent(Limits::min_exponent - Limits::digits, Limits::max_exponent));
    case 2: return std::ldexp(unit, exponent(-30, 30));
    case 3: return std::copysign(std::log(Limits::max()), unit) * (1 + unit * unit * unit / 8);
    default: return std::ldexp(unit, exponent(0, 6));
    }
  };
  while (result.x.size() < count) {
    result.x.push_back(draw());
    result.y.push_back(draw());
  }
  return result;
}

} // namespace accuracy
