// Every function of libm that kernels may call becomes PTX that NVIDIA's assembler accepts.
//
// REQUIRES: cuda-toolkit
// RUN: clang++ -O1 -fno-builtin -S -emit-llvm %s -o - \
// RUN:   | sed -e '/^target/d' -e '/^attributes/d' -e 's/ #[0-9]*//' \
// RUN:   | math-opt nvidia --libdevice=%libdevice canonicalize lower \
// RUN:   | opt -mtriple=nvptx64-nvidia-cuda -passes=always-inline,sroa,globaldce \
// RUN:   | llc -mcpu=sm_75 -O1 -o %t.ptx
// RUN: not grep '\.extern' %t.ptx
// RUN: ptxas -arch=sm_75 -O0 -c %t.ptx -o %t.cubin
#include <math.h>

// clang-format off
#define ALL_OF_LIBM(f)                                                                             \
  (acos##f(x) + acosh##f(x) + asin##f(x) + asinh##f(x) + atan##f(x) + atan2##f(x, y) +             \
  atanh##f(x) + cbrt##f(x) + ceil##f(x) + copysign##f(x, y) + cos##f(x) + cosh##f(x) + erf##f(x) + \
  erfc##f(x) + exp##f(x) + exp10##f(x) + exp2##f(x) + expm1##f(x) + fabs##f(x) + fdim##f(x, y) +   \
  floor##f(x) + fma##f(x, y, y) + fmax##f(x, y) + fmin##f(x, y) + fmod##f(x, y) + frexp##f(x, n) + \
  hypot##f(x, y) + ilogb##f(x) + ldexp##f(x, *n) + lgamma##f(x) + lgamma##f##_r(x, n) +            \
  llrint##f(x) + llround##f(x) + log##f(x) + log10##f(x) + log1p##f(x) + log2##f(x) + logb##f(x) + \
  lrint##f(x) + lround##f(x) + modf##f(x, out) + nearbyint##f(x) + nextafter##f(x, y) +            \
  pow##f(x, y) + remainder##f(x, y) + remquo##f(x, y, n) + rint##f(x) + round##f(x) +              \
  roundeven##f(x) + scalbln##f(x, *n) + scalbn##f(x, *n) + sin##f(x) +                             \
  (sincos##f(x, out, out + 1), sinh##f(x)) + sqrt##f(x) + tan##f(x) + tanh##f(x) + tgamma##f(x) +  \
  trunc##f(x))
// clang-format on

float floats(float x, float y, int* n, float* out) { return ALL_OF_LIBM(f); }
double doubles(double x, double y, int* n, double* out) { return ALL_OF_LIBM(); }
