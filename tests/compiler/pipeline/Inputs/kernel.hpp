// A kernel without the SYCL headers, whose IR the tests give to cliffless-opt.
#pragma once

#include <cliffless/intrinsics.hpp>

using std::size_t;

inline size_t id(int axis = 0) { return __cliffless_global_id(axis); }
inline size_t local_id(int axis = 0) { return __cliffless_local_id(axis); }
inline int min(int a, int b) { return a < b ? a : b; }
inline int max(int a, int b) { return a > b ? a : b; }

/// KERNEL(float* a; int n) { ... } defines a kernel with those captures.
#define KERNEL(...)                                                                                \
  struct Closure {                                                                                 \
    __VA_ARGS__;                                                                                   \
    void operator()() const;                                                                       \
  };                                                                                               \
  void item(const Closure* closure, void*) asm("cliffless.item");                                  \
  void item(const Closure* closure, void*) { (*closure)(); }                                       \
  inline void Closure::operator()() const
