// Random chains of commands must give the same bits as in a profiled queue, which fuses nothing.
//
// Usage: random_chains COUNT FIRST_SEED [SEEDS_PER_SEQUENCE = 40]
#include <sycl/sycl.hpp>

#include "../../../../src/runtime/fusion/statistics.hpp"
#include "run.hpp"

#include <deque>
#include <future>
#include <iostream>

#include <unistd.h>

namespace chains {
namespace {

constexpr int skipped = 77;
/// A process has room for only so many fused kernels, so a new one takes over after these.
constexpr unsigned sequences_per_process = 50;
/// A window may expire, and a new variant of a fused kernel is not ready at its first launch.
constexpr int runs_per_chain = 3;

using cliffless::fusion::Statistics;
using Results = std::vector<std::vector<Word>>; ///< Of each thread.

Statistics since(const Statistics& before) {
  const Statistics now = cliffless::fusion::statistics();
  return {now.fused_launches - before.fused_launches, now.tiled_sequences - before.tiled_sequences};
}

class Tester {
public:
  /// Returns whether all runs agree.
  bool check(const Chain& chain) {
    while (int(arrays_.size()) < chain.threads) arrays_.emplace_back(reference_);
    const Statistics before = cliffless::fusion::statistics();
    const Results expected = run(chain, {reference_});
    if (const Statistics gain = since(before); gain.fused_launches + gain.tiled_sequences > 0)
      return fail("the reference was fused");

    std::vector queues{chain.order == Order::events ? out_of_order_ : in_order_};
    if (chain.order == Order::two_queues) queues.push_back(second_);
    for (int round = 0; round < runs_per_chain; ++round) {
      const Results actual = run(chain, queues);
      for (int thread = 0; thread < chain.threads; ++thread)
        if (const std::vector<Word>&a = actual[thread], &b = expected[thread]; a != b)
          return fail(
              "the results differ, first in word " +
              std::to_string(std::mismatch(a.begin(), a.end(), b.begin()).first - a.begin()));
    }
    ++count_;
    fused_ += since(before).fused_launches > 0;
    tiled_ += since(before).tiled_sequences > 0;
    return true;
  }

  /// Returns whether enough of the chains have tested anything.
  bool report() const {
    std::cout << count_ << " chains agree: " << fused_ << " had fused kernels, and " << tiled_
              << " ran tile by tile\n"
              << std::flush;
    const bool has_tiles = reference_.get_backend() == sycl::backend::ext_cliffless_cpu;
    constexpr unsigned least_sample = 10;
    return count_ < least_sample ||
           (3 * fused_ >= count_ && (!has_tiles || 5 * tiled_ >= count_)) ||
           fail("that is too few");
  }

private:
  static bool fail(const std::string& reason) {
    std::cout << reason << '\n';
    return false;
  }

  Results run(const Chain& chain, const std::vector<sycl::queue>& queues) {
    std::atomic<int> unprepared = chain.threads;
    const auto work = [&](Arrays& arrays) {
      Run prepared(chain, arrays, queues);
      for (--unprepared; unprepared > 0;) std::this_thread::yield();
      return std::move(prepared).results();
    };
    std::vector<std::future<std::vector<Word>>> futures;
    futures.reserve(chain.threads);
    for (int thread = 0; thread < chain.threads; ++thread)
      futures.push_back(std::async(thread == 0 ? std::launch::deferred : std::launch::async, work,
                                   std::ref(arrays_[thread])));
    Results results;
    results.reserve(chain.threads);
    for (auto& future : futures) results.push_back(future.get());
    return results;
  }

  using InOrder = sycl::property::queue::in_order;

  sycl::queue reference_{{InOrder(), sycl::property::queue::enable_profiling()}}, out_of_order_;
  sycl::queue in_order_{InOrder()}, second_{InOrder()};
  std::deque<Arrays> arrays_;
  unsigned count_ = 0, fused_ = 0, tiled_ = 0;
};

bool check_all(unsigned first_seed, unsigned count, unsigned seeds_per_sequence) {
  Tester tester;
  for (unsigned seed = first_seed; seed < first_seed + count; ++seed)
    if (const Chain chain = draw_chain(seed, seeds_per_sequence); !tester.check(chain)) {
      std::cout << "seed " << seed << ": " << chain;
      return false;
    }
  return tester.report();
}

} // namespace
} // namespace chains

int main(int argc, char** argv) try {
  if (argc < 3) throw std::invalid_argument("give a count and a first seed");
  const unsigned count = std::stoul(argv[1]), first_seed = std::stoul(argv[2]);
  const unsigned seeds_per_sequence = std::max<unsigned>(argc > 3 ? std::stoul(argv[3]) : 40, 1);
  setenv("CLIFFLESS_PASSES", "eager", 1);
  if (sycl::device::get_devices().empty()) return chains::skipped;

  const unsigned own = std::min(count, chains::sequences_per_process * seeds_per_sequence);
  if (!chains::check_all(first_seed, own, seeds_per_sequence)) return EXIT_FAILURE;
  if (own == count) return EXIT_SUCCESS;
  execl("/proc/self/exe", argv[0], std::to_string(count - own).c_str(),
        std::to_string(first_seed + own).c_str(), std::to_string(seeds_per_sequence).c_str(),
        nullptr);
  throw std::system_error(errno, std::generic_category(), "execl");
} catch (const std::exception& error) {
  std::cout << error.what() << '\n';
  return EXIT_FAILURE;
}
