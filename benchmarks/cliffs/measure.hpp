// Timing and checking for the cliff programs. Standard C++ only.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <numeric>
#include <vector>

template <typename Work> double milliseconds(Work&& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start)
      .count();
}

// Prints the name, then in ms: the median, the first call (with its compilation and transfers),
// and the mean and the worst of the later calls.
inline void report(const char* name, double first, std::vector<double> times) {
  std::sort(times.begin(), times.end());
  const double mean = std::accumulate(times.begin(), times.end(), 0.0) / times.size();
  std::printf("%-26s %10.4f %10.2f %10.4f %10.2f\n", name, times[times.size() / 2], first, mean,
              times.back());
  std::fflush(stdout);
}

template <typename Work> void measure(const char* name, int repeats, Work&& work) {
  const double first = milliseconds(work);
  std::vector<double> times(repeats);
  for (double& time : times) time = milliseconds(work);
  report(name, first, times);
}

inline void require(bool holds, const char* what) {
  if (holds) return;
  std::printf("WRONG RESULT: %s\n", what);
  std::exit(1);
}

inline std::size_t argument(int argc, char** argv, int index, std::size_t fallback) {
  return index < argc ? std::strtoull(argv[index], nullptr, 10) : fallback;
}

// A repeatable value in [0, 1) for each index, the same on host and device.
inline float noise(std::uint64_t index) {
  index = (index + 0x9e3779b97f4a7c15ULL) * 0xbf58476d1ce4e5b9ULL;
  index = (index ^ (index >> 31)) * 0x94d049bb133111ebULL;
  return static_cast<float>(static_cast<std::uint32_t>(index >> 40)) / 16777216.0f;
}
