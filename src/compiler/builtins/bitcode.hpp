// The libraries of this folder, compiled to bitcode at build time.
#pragma once

#include <string_view>

namespace cliffless {

/// checks.cpp.
std::string_view checks_bitcode();

/// complex.cpp: each function for which is_complex_function() holds.
std::string_view complex_math_bitcode();

/// derived.cpp: each derived function of the table, under this prefix and its C name.
std::string_view derived_math_bitcode();
inline constexpr const char* derived_prefix = "cliffless_derived_";

/// inline.cpp: each of `inline_functions`, under this prefix and its C name.
std::string_view inline_math_bitcode();
inline constexpr const char* inline_prefix = "cliffless_inline_";
inline constexpr std::string_view inline_functions[] = {"atanf", "atan2f", "cosf",  "erff", "expf",
                                                        "exp2f", "logf",   "log2f", "powf", "sinf",
                                                        "tanhf", "exp",    "log"};

/// The inline sine and cosine are right up to this magnitude.
inline constexpr double inline_angle_limit = 0x1p20;

/// output.cpp.
std::string_view output_bitcode();

/// reduction.cpp.
std::string_view reduction_bitcode();

} // namespace cliffless
