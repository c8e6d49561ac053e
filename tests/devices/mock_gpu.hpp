// The GPU behind a mock driver, as a test sees it. It is as awkward as a real one may be:
// work runs only when it is waited for, and pageable sources are read at once.
#pragma once

#include "compiler/interface/launch_plan.hpp"
#include "devices/gpu/driver.hpp"

#include <map>
#include <optional>
#include <set>
#include <vector>

namespace cliffless::test {

struct RecordedLaunch {
  std::array<unsigned, 3> grid, block;
  unsigned shared_bytes;
  LaunchArguments arguments;
  /// The first bytes of the closure, once the kernel has run.
  std::uint64_t closure_word = 0;
  bool has_run = false;
};

struct MockGpu {
  static constexpr int multiprocessors = 10, resident_threads = 2048, static_shared_bytes = 256;

  int driver_version = 13000, capability = 90, max_threads_of_kernel = 1024;
  std::size_t memory_bytes = std::size_t{1} << 30;
  bool closure_by_address = false;
  std::optional<int> maps_host_memory = 1; ///< Nothing if the driver does not know the question.
  std::map<std::string, gpu::Status> failures; ///< By function.
  int device_count = 1;                        ///< Up to 3. The last of those has no peers.
  bool has_peer_atomics = false;
  std::set<std::pair<int, int>> peers; ///< A device, and one whose memory it has been given.

  std::map<std::string, int> calls;
  std::vector<RecordedLaunch> launches;
};

MockGpu& mock_gpu();

/// Lets the GPU get through the oldest command of each stream.
void advance_mock_gpu();

} // namespace cliffless::test
