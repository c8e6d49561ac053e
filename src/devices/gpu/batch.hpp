// The launches that a stream has yet to give to the driver. Everything here needs a
// Context::Current, and is used by one thread at a time.
#pragma once

#include "devices/gpu/context.hpp"
#include "devices/grid.hpp"

#include <exception>
#include <list>

namespace cliffless::gpu {

/// What the driver needs to start one grid.
struct GridLaunch {
  /// They point into this object.
  std::array<void*, 3> parameters() { return {closure.data(), &arguments, output}; }
  bool operator==(const GridLaunch&) const = default;

  FunctionHandle function;
  const std::string* kernel_name;
  Block grid, block;
  std::uint32_t shared_bytes;
  LaunchArguments arguments;
  void* output;
  std::vector<std::byte> closure{};
};

class Batch {
public:
  static constexpr std::size_t most_graphs = 64;
  /// To make a graph takes the driver about as long as it saves on so many launches.
  static constexpr std::size_t launches_for_a_graph = 128;

  Batch(Context& context, StreamHandle stream) : context_(context), stream_(stream) {}

  /// Copies the launch, which has no closure yet, and gives it this one.
  void add(const GridLaunch& launch, std::span<const std::byte> closure);

  /// Starts all that it can, and then throws the first failure.
  void start_one_by_one();
  /// As a graph, once the same kernels have come in the same order often enough. The first failure
  /// is kept, as the caller may be a mere query or another command, and no later call repeats it.
  void start_together() noexcept;
  void throw_kept_failure();

private:
  struct Sequence {
    std::vector<FunctionHandle> functions;
    std::size_t launches = 0; ///< Since it was first seen.
    std::unique_ptr<Graph> graph;
  };

  Sequence& sequence_of(std::span<const GridLaunch> launches);

  Context& context_;
  const StreamHandle stream_;
  std::vector<GridLaunch> launches_; ///< Those from `count_` on only keep their memory.
  std::size_t count_ = 0;
  std::list<Sequence> sequences_; ///< The latest used first.
  std::exception_ptr kept_failure_;
};

} // namespace cliffless::gpu
