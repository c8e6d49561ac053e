// Multiply-adds are fused unless the source of either operation forbids it.
#include "../../../benchmarks/cliffs/measure.hpp"
#include <sycl/sycl.hpp>

namespace {

// Each of these is x * x - square: the product's rounding error if fused, and else zero.

float by_default(float x, float square) {
  const float product = x * x;
  return product - square;
}

float with_standard_pragma(float x, float square) {
#pragma STDC FP_CONTRACT OFF
  const float product = x * x;
  return product - square;
}

template <typename T> T with_clang_pragma(T x, T square) {
  T result;
  {
#pragma clang fp contract(off)
    result = x * x;
    result -= square;
  }
  return result;
}

float calling_the_default(float x, float square) {
#pragma STDC FP_CONTRACT OFF
  return by_default(x, square);
}

#pragma STDC FP_CONTRACT OFF
float multiply(float x) { return x * x; }
float subtract(float x, float y) { return x - y; }
const auto lambda = [](auto x, auto square) { return x * x - square; };
struct Members {
  float x, square, error = x * x - square;

  float method() const { return x * x - square; }
};
#pragma STDC FP_CONTRACT DEFAULT

template <typename Function> float on_device(const Function& function) {
  static sycl::queue queue;
  float* data = sycl::malloc_shared<float>(2, queue);
  data[0] = 1.2345678F;
  data[1] = data[0] * data[0];
  queue.single_task([=] { data[0] = function(data[0], data[1]); }).wait();
  const float result = data[0];
  sycl::free(data, queue);
  return result;
}

} // namespace

#define ERROR_OF(...) on_device([](float x, float square) -> float { return __VA_ARGS__; })

int main() {
  const bool fuses = sycl::device().get_backend() != sycl::backend::ext_cliffless_cpu ||
                     __builtin_cpu_supports("fma");
  require((ERROR_OF(by_default(x, square)) != 0) == fuses, "statements are fused by default");
  require((ERROR_OF(calling_the_default(x, square)) != 0) == fuses, "a pragma ends at a call");

  require(ERROR_OF(with_standard_pragma(x, square)) == 0, "the standard's pragma");
  require(ERROR_OF(with_clang_pragma(x, square)) == 0, "Clang's pragma, in a template's block");
  require(ERROR_OF(with_clang_pragma(sycl::float2(x), sycl::float2(square))[1]) == 0,
          "the operators of a vec");
  require(ERROR_OF(multiply(x) - square) == 0, "the product alone forbids it");
  require(ERROR_OF(subtract(x * x, square)) == 0, "the sum alone forbids it");
  require(ERROR_OF(lambda(x, square)) == 0, "a generic lambda");
  require(ERROR_OF(Members{x, square, 0}.method()) == 0, "a member function");
  require(ERROR_OF(Members{x, square}.error) == 0, "a default member initialiser");
}
