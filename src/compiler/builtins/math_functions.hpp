// The one table of the math functions that kernels may call.
#pragma once

#include <algorithm>
#include <string>
#include <string_view>

namespace cliffless {

struct MathFunction {
  enum class Form {
    exact,   ///< Exactly rounded, so LLVM's intrinsic serves.
    derived, ///< Written in terms of the others, in derived.cpp.
    libm,    ///< Travels as `cliffless.math.NAME.TYPE`.
    extra,   ///< The same, but libm lacks it: the headers call `__cliffless_math_NAME`.
  };

  std::string_view name; ///< Of the double version.
  Form form;
  unsigned operands;
  /// For an exact function, LLVM's intrinsic. For one from libm, the fastest of SLEEF's variants
  /// that is inside SYCL's error bound.
  std::string_view implementation = {};

  /// What C calls the float or the double version.
  std::string c_name(bool single) const {
    std::string result(form == Form::extra ? "__cliffless_math_" : "");
    result += name;
    if (single) result.insert(result.size() - (name.ends_with("_r") ? 2 : 0), "f");
    return result;
  }
};

inline constexpr MathFunction math_functions[] = {
    {"ceil", MathFunction::Form::exact, 1, "llvm.ceil"},
    {"copysign", MathFunction::Form::exact, 2, "llvm.copysign"},
    {"fabs", MathFunction::Form::exact, 1, "llvm.fabs"},
    {"floor", MathFunction::Form::exact, 1, "llvm.floor"},
    {"fma", MathFunction::Form::exact, 3, "llvm.fma"},
    {"fmax", MathFunction::Form::exact, 2, "llvm.maxnum"},
    {"fmin", MathFunction::Form::exact, 2, "llvm.minnum"},
    {"nearbyint", MathFunction::Form::exact, 1, "llvm.roundeven"},
    {"rint", MathFunction::Form::exact, 1, "llvm.roundeven"},
    {"round", MathFunction::Form::exact, 1, "llvm.round"},
    {"roundeven", MathFunction::Form::exact, 1, "llvm.roundeven"},
    {"sqrt", MathFunction::Form::exact, 1, "llvm.sqrt"},
    {"trunc", MathFunction::Form::exact, 1, "llvm.trunc"},

    {"fdim", MathFunction::Form::derived, 2},
    {"frexp", MathFunction::Form::derived, 2},
    {"ilogb", MathFunction::Form::derived, 1},
    {"ldexp", MathFunction::Form::derived, 2},
    {"lgamma_r", MathFunction::Form::derived, 2},
    {"llrint", MathFunction::Form::derived, 1},
    {"llround", MathFunction::Form::derived, 1},
    {"logb", MathFunction::Form::derived, 1},
    {"lrint", MathFunction::Form::derived, 1},
    {"lround", MathFunction::Form::derived, 1},
    {"modf", MathFunction::Form::derived, 2},
    {"nextafter", MathFunction::Form::derived, 2},
    {"remquo", MathFunction::Form::derived, 3},
    {"scalbln", MathFunction::Form::derived, 2},
    {"scalbn", MathFunction::Form::derived, 2},
    {"sincos", MathFunction::Form::derived, 3},

    {"acos", MathFunction::Form::libm, 1, "u35"},
    {"acosh", MathFunction::Form::libm, 1, "u10"},
    {"asin", MathFunction::Form::libm, 1, "u35"},
    {"asinh", MathFunction::Form::libm, 1, "u10"},
    {"atan", MathFunction::Form::libm, 1, "u35"},
    {"atan2", MathFunction::Form::libm, 2, "u35"},
    {"atanh", MathFunction::Form::libm, 1, "u10"},
    {"cbrt", MathFunction::Form::libm, 1, "u10"},
    {"cos", MathFunction::Form::libm, 1, "u35"},
    {"cosh", MathFunction::Form::libm, 1, "u35"},
    {"erf", MathFunction::Form::libm, 1, "u10"},
    {"erfc", MathFunction::Form::libm, 1, "u15"},
    {"exp", MathFunction::Form::libm, 1, "u10"},
    {"exp10", MathFunction::Form::libm, 1, "u10"},
    {"exp2", MathFunction::Form::libm, 1, "u10"},
    {"expm1", MathFunction::Form::libm, 1, "u10"},
    {"fmod", MathFunction::Form::libm, 2},
    {"hypot", MathFunction::Form::libm, 2, "u35"},
    {"lgamma", MathFunction::Form::libm, 1, "u10"},
    {"log", MathFunction::Form::libm, 1, "u10"},
    {"log10", MathFunction::Form::libm, 1, "u10"},
    {"log1p", MathFunction::Form::libm, 1, "u10"},
    {"log2", MathFunction::Form::libm, 1, "u10"},
    {"pow", MathFunction::Form::libm, 2, "u10"},
    {"remainder", MathFunction::Form::libm, 2},
    {"sin", MathFunction::Form::libm, 1, "u35"},
    {"sinh", MathFunction::Form::libm, 1, "u35"},
    {"tan", MathFunction::Form::libm, 1, "u35"},
    {"tanh", MathFunction::Form::libm, 1, "u35"},
    {"tgamma", MathFunction::Form::libm, 1, "u10"},

    {"rsqrt", MathFunction::Form::extra, 1},
    // These exist for float only, and may trade accuracy for speed.
    {"native_cos", MathFunction::Form::extra, 1},
    {"native_divide", MathFunction::Form::extra, 2},
    {"native_exp", MathFunction::Form::extra, 1},
    {"native_exp10", MathFunction::Form::extra, 1},
    {"native_exp2", MathFunction::Form::extra, 1},
    {"native_log", MathFunction::Form::extra, 1},
    {"native_log10", MathFunction::Form::extra, 1},
    {"native_log2", MathFunction::Form::extra, 1},
    {"native_powr", MathFunction::Form::extra, 2},
    {"native_rsqrt", MathFunction::Form::extra, 1},
    {"native_sin", MathFunction::Form::extra, 1},
    {"native_sqrt", MathFunction::Form::extra, 1},
    {"native_tan", MathFunction::Form::extra, 1},
    // finish_sin(x, y) is y, unless x is too large for the inline sine that gave y. The branch that
    // this needs is made after widening, where it is taken by whole vectors.
    {"finish_cos", MathFunction::Form::extra, 2},
    {"finish_sin", MathFunction::Form::extra, 2},
};

/// Null if the table has no such row.
constexpr const MathFunction* find_math_function(std::string_view name) {
  for (const MathFunction& function : math_functions)
    if (function.name == name) return &function;
  return nullptr;
}

/// Looks up "sin", "sinf" or "__cliffless_math_rsqrtf". Null for any other symbol.
inline const MathFunction* find_math_symbol(std::string_view symbol) {
  for (const MathFunction& function : math_functions)
    if (symbol.find(function.name.substr(0, 3)) != std::string_view::npos &&
        (symbol == function.c_name(false) || symbol == function.c_name(true)))
      return &function;
  return nullptr;
}

constexpr bool is_integer_abs(std::string_view symbol) {
  return symbol == "abs" || symbol == "labs" || symbol == "llabs";
}

/// What std::complex<float> and std::complex<double> call.
constexpr bool is_complex_function(std::string_view symbol) {
  if (symbol.starts_with("__"))
    return symbol == "__mulsc3" || symbol == "__muldc3" || symbol == "__divsc3" ||
           symbol == "__divdc3";
  if (symbol.ends_with('f')) symbol.remove_suffix(1);
  constexpr std::string_view names[] = {
      "cabs", "cacos", "cacosh", "carg",  "casin", "casinh", "catan", "catanh", "ccos", "ccosh",
      "cexp", "clog",  "cpow",   "cproj", "csin",  "csinh",  "csqrt", "ctan",   "ctanh"};
  return std::ranges::count(names, symbol) > 0;
}

/// Whether kernels may call this function of the C library. No long double version is among them.
inline bool is_libm_function(std::string_view name) {
  const MathFunction* function = find_math_symbol(name);
  if (function) return function->form != MathFunction::Form::extra;
  return is_integer_abs(name) || is_complex_function(name);
}

} // namespace cliffless
