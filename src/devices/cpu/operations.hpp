// The work of each kind of CPU command, cut into pieces that any threads may run in any order.
#pragma once

#include "devices/cpu/thread_pool.hpp"
#include "devices/device.hpp"

namespace cliffless::cpu {

/// A kernel's code in this process.
class CpuExecutable final : public Executable {
public:
  CpuExecutable(const CompiledKernel& compiled, const std::string& name);
  /// The caller supplies the functions.
  CpuExecutable(const LaunchPlan& plan, std::string name)
      : Executable(plan), name(std::move(name)) {}

  void check_launch(const Geometry& geometry) const override;
  void provide_stacks(const ThreadPool& pool) const;

  const std::string name;
  std::function<RunFunction> run;
  BeginFunction* begin = nullptr;
  CombineFunction* combine = nullptr;
  FinishFunction* finish = nullptr;
};

/// Bytes that an operation needs until it has run. Kept from one command to the next.
class Payload {
public:
  /// Forgets the contents.
  std::byte* reserve(std::size_t bytes, std::size_t alignment);
  void release_if_large();

private:
  std::unique_ptr<std::byte[]> storage_;
  std::size_t capacity_ = 0;
};

/// How an operation is to be run.
struct Schedule {
  std::uint32_t pieces = 1;
  bool small = false; ///< It is one piece, and over sooner than another thread could be told of it.
  bool needs_worker_stack = false;
};

/// What operations are cut to fit.
struct Machine {
  unsigned threads = 1;
  std::uint64_t cache_bytes = 0;
};

Schedule schedule_launch(const LaunchPlan& plan, const Geometry& geometry, std::uint64_t threads);

class Launch {
public:
  Launch(const CpuExecutable& kernel, std::span<const std::byte> closure, const Geometry& geometry,
         const Machine& machine, Payload& payload);

  /// Changes to the form that the kernel's selector chooses, and with it the schedule. Returns the
  /// selector if that wants to know the duration.
  FormSelector* select_form(const Machine& machine);
  void run(std::uint32_t first, std::uint32_t end) const;
  /// As TileSchedule::Slab counts.
  void run_slab(std::uint64_t first, std::uint64_t end) const;
  /// Combines the pieces' reductions in order, so that a result does not depend on who ran what.
  void finish() const;

  Schedule schedule;

private:
  void run_pieces(std::uint32_t first, std::uint32_t end, void* state) const;
  void run_tiles(std::uint64_t first, std::uint64_t end, void* state) const;

  const CpuExecutable* kernel_;
  LaunchArguments arguments_;
  std::byte* closure_ = nullptr;
  std::byte* states_ = nullptr; ///< One for each piece. Null without reductions.
  std::size_t state_stride_;
};

class Copy {
public:
  Copy(void* to, const void* from, std::size_t bytes, const Machine& machine);

  void run(std::uint32_t first, std::uint32_t end) const;

  Schedule schedule;

private:
  std::span<std::byte> to_;
  const std::byte* from_;
  bool non_temporal_ = false;
};

class Fill {
public:
  Fill(void* to, std::span<const std::byte> pattern, std::size_t count, const Machine& machine,
       Payload& payload);

  void run(std::uint32_t first, std::uint32_t end) const;

  Schedule schedule;

private:
  std::span<std::byte> to_;
  const std::byte* repeated_; ///< Holds a whole segment from any place in the first period.
  std::size_t period_;
  bool non_temporal_;
};

/// A stream has no thread of its own. Whoever ends a command starts the next: by running it if it
/// is small, and otherwise by posting it to the pool.
std::unique_ptr<Stream> create_stream(ThreadPool& pool, std::uint64_t cache_bytes);

} // namespace cliffless::cpu
