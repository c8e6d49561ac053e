#include "tools/selftest/smooth.hpp"

namespace cliffless::selftest {

template <bool Optimized>
void smooth(sycl::queue& queue, const Word* in, Word* out, std::size_t count) {
  queue.parallel_for(count, [=](sycl::id<1> i) { out[i] = smoothed(in, i, count); });
}

#ifdef UNOPTIMIZED
template void smooth<false>(sycl::queue&, const Word*, Word*, std::size_t);
#else
template void smooth<true>(sycl::queue&, const Word*, Word*, std::size_t);
#endif

} // namespace cliffless::selftest
