#include "forwarding_kernel.hpp"

#include <cmath>
#include <cstring>

using cliffless::test::Forwarding;

extern "C" {

void cliffless_run(const Forwarding* closure, const cliffless::LaunchArguments*,
                   std::uint64_t first, std::uint64_t end, void* local_memory, void* state) {
  closure->run(closure->context, {first, end, local_memory, state});
}

void cliffless_begin(const Forwarding*, float* state) { *state = 0; }
void cliffless_combine(const Forwarding*, float* into, const float* from) { *into += *from; }
void cliffless_finish(const Forwarding* closure, const float* total) { *closure->total = *total; }

double Sleef_exp2_u10(double);

/// Calls SLEEF, libm, libc and a helper of the compiler.
double call_libraries(double x, std::uint64_t divisor, std::size_t bytes) {
  double copied = 0;
  std::memcpy(&copied, &x, bytes);
  const auto quotient =
      static_cast<std::uint64_t>((__uint128_t{divisor + 1} << 64) / divisor >> 64);
  return Sleef_exp2_u10(copied) + std::fmod(x, 2.0) + static_cast<double>(quotient);
}
}
