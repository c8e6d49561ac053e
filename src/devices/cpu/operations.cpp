#include "devices/cpu/operations.hpp"

#include "devices/common.hpp"
#include "devices/cpu/device.hpp"
#include "devices/cpu/loader.hpp"
#include "os/lifecycle.hpp"
#include "os/threads.hpp"
#include "support/error.hpp"

namespace cliffless::cpu {
namespace {

// Work is counted as by work_of(). Vector code does about 20,000 of it in a microsecond.
constexpr std::uint64_t small_work = 64'000, min_piece_work = 16'000;
constexpr std::uint64_t small_bytes = 128 * kibibyte, min_piece_bytes = 32 * kibibyte;
constexpr std::uint64_t pieces_per_thread = 256, reduction_pieces_per_thread = 32;
/// A longer reduction gets more pieces, so that each fits the cache when launches run tile by tile.
constexpr std::uint64_t reduction_piece_items = 1 << 16;
/// Beyond this, a reduction has only one state for each thread.
constexpr std::uint64_t state_budget = mebibyte;

/// The most that a kernel may take of a stack that is not ours.
constexpr std::uint64_t caller_stack_bytes = 128 * kibibyte;

constexpr std::size_t fill_segment = 4 * kibibyte;

/// A thread_local's destructor would free it too early at exit: the destructors of globals may
/// still launch kernels.
void* this_threads_local_memory() {
  thread_local void* memory = nullptr;
  if (memory) return memory;
  memory = operator new(local_memory_bytes, std::align_val_t{min_alignment});
  os::at_thread_exit([] {
    operator delete(memory, std::align_val_t{min_alignment});
    memory = nullptr;
  });
  return memory;
}

std::size_t state_alignment_of(const LaunchPlan& plan) {
  return std::max<std::size_t>(plan.state_alignment, min_alignment);
}

std::size_t state_stride_of(const LaunchPlan& plan) {
  return round_up(plan.state_size, state_alignment_of(plan));
}

std::uint32_t piece_count(std::initializer_list<std::uint64_t> limits) {
  return std::clamp<std::uint64_t>(std::min(limits), 1, ThreadPool::max_pieces);
}

Schedule schedule_bytes(std::size_t bytes, const Machine& machine) {
  if (bytes <= small_bytes) return {.small = true};
  return {.pieces = piece_count({bytes / min_piece_bytes, machine.threads * pieces_per_thread})};
}

/// The offset at which a piece of `to` starts: the start of a cache line, but for the first.
std::size_t byte_start(std::span<std::byte> to, const Schedule& schedule, std::uint32_t piece) {
  const std::size_t offset = share_start(to.size(), schedule.pieces, piece);
  if (piece == 0 || piece == schedule.pieces) return offset;
  return offset - address_of(to.data() + offset) % min_alignment;
}

[[noreturn]] void refuse(const CpuExecutable& kernel, std::uint64_t needed, std::uint64_t limit,
                         const char* what) {
  throw Error(Error::Kind::out_of_memory, "kernel " + kernel.name + " needs " +
                                              std::to_string(needed) + " bytes of " + what +
                                              ", but the CPU offers " + std::to_string(limit));
}

void check_resource(const CpuExecutable& kernel, std::uint64_t needed, std::uint64_t limit,
                    const char* what) {
  if (needed > limit) refuse(kernel, needed, limit, what);
}

} // namespace

CpuExecutable::CpuExecutable(const CompiledKernel& compiled, const std::string& name)
    : Executable(compiled.plan), name(name) {
  const Symbols symbols = load_object(compiled.code, name).symbols;
  const auto bind = [&]<typename Function>(Function*& function, const char* symbol) {
    const auto found = symbols.find(symbol);
    if (found == symbols.end())
      throw Error(Error::Kind::build, "cannot load kernel " + name + ": it lacks " + symbol);
    function = reinterpret_cast<Function*>(found->second);
  };
  RunFunction* entry = nullptr;
  bind(entry, "cliffless_run");
  run = entry;
  if (plan.state_size == 0) return;
  bind(begin, "cliffless_begin");
  bind(combine, "cliffless_combine");
  bind(finish, "cliffless_finish");
}

void CpuExecutable::check_launch(const Geometry& geometry) const {
  check_resource(*this, geometry.local_bytes, local_memory_bytes, "local memory");
  check_resource(*this, plan.stack_bytes, ThreadPool::most_stack_bytes / 2, "private memory");
}

/// The rest of a stack is for spills, library calls and the thread's own data.
void CpuExecutable::provide_stacks(const ThreadPool& pool) const {
  check_resource(*this, plan.stack_bytes, pool.worker_stack_bytes() / 2, "private memory");
  if (2 * plan.stack_bytes > os::least_stack_bytes) pool.grow_stacks(2 * plan.stack_bytes);
}

std::byte* Payload::reserve(std::size_t bytes, std::size_t alignment) {
  if (bytes + alignment > capacity_) {
    storage_.reset(new (std::nothrow) std::byte[bytes + alignment]);
    capacity_ = storage_ ? bytes + alignment : 0;
    if (!storage_)
      throw Error(Error::Kind::out_of_memory,
                  "cannot allocate " + std::to_string(bytes) + " bytes for a command");
  }
  return storage_.get() + (-address_of(storage_.get()) & (alignment - 1));
}

void Payload::release_if_large() {
  if (capacity_ > 128 * kibibyte) *this = {};
}

Schedule schedule_launch(const LaunchPlan& plan, const Geometry& geometry, std::uint64_t threads) {
  const std::uint64_t work = work_of(plan, geometry);
  const bool reduces = plan.state_size > 0;
  Schedule schedule;
  schedule.needs_worker_stack = plan.stack_bytes + plan.state_size > caller_stack_bytes;
  if (work <= small_work && !plan.may_run_long) {
    schedule.small = !schedule.needs_worker_stack;
    return schedule;
  }
  const std::uint64_t tiles = tile_count(arguments_for(plan, geometry));
  const std::uint64_t items = items_of(geometry);
  if (!reduces && plan.may_run_long)
    schedule.pieces =
        piece_count({tiles, threads * pieces_per_thread, std::max(threads, work / min_piece_work)});
  else if (!reduces)
    schedule.pieces = piece_count({tiles, threads * pieces_per_thread, work / min_piece_work});
  else
    schedule.pieces = piece_count(
        {tiles, std::max(threads * reduction_pieces_per_thread, items / reduction_piece_items),
         work / (min_piece_work + plan.state_size),
         std::max(threads, state_budget / state_stride_of(plan))});
  return schedule;
}

Launch::Launch(const CpuExecutable& kernel, std::span<const std::byte> closure,
               const Geometry& geometry, const Machine& machine, Payload& payload)
    : schedule(schedule_launch(kernel.plan, geometry, machine.threads)), kernel_(&kernel),
      arguments_(arguments_for(kernel.plan, geometry)),
      state_stride_(state_stride_of(kernel.plan)) {
  const std::size_t alignment = state_alignment_of(kernel.plan);
  const std::size_t closure_bytes = round_up(closure.size(), alignment);
  closure_ = payload.reserve(closure_bytes + schedule.pieces * state_stride_, alignment);
  std::ranges::copy(closure, closure_);
  if (state_stride_ > 0) states_ = closure_ + closure_bytes;
}

FormSelector* Launch::select_form(const Machine& machine) {
  FormSelector* selector = kernel_->selector.get();
  if (!selector || schedule.small) return nullptr;
  const auto [x, y, z] = arguments_.global;
  const auto [form, is_timed] = selector->choose(x * y * z);
  if (form != kernel_) {
    Geometry geometry;
    std::ranges::copy(arguments_.global, std::begin(geometry.global));
    std::ranges::copy(arguments_.local, std::begin(geometry.local));
    kernel_ = static_cast<const CpuExecutable*>(form);
    arguments_ = arguments_for(form->plan, geometry);
    schedule = schedule_launch(form->plan, geometry, machine.threads);
  }
  return is_timed ? selector : nullptr;
}

void Launch::run(std::uint32_t first, std::uint32_t end) const {
  const os::DefaultFloatingPoint environment;
  if (states_) {
    for (std::uint32_t piece = first; piece < end; ++piece) {
      std::byte* state = states_ + piece * state_stride_;
      kernel_->begin(closure_, state);
      run_pieces(piece, piece + 1, state);
    }
  } else {
    run_pieces(first, end, nullptr);
  }
}

void Launch::run_slab(std::uint64_t first, std::uint64_t end) const {
  if (states_) return run(first, end);
  const os::DefaultFloatingPoint environment;
  run_tiles(first, end, nullptr);
}

void Launch::run_pieces(std::uint32_t first, std::uint32_t end, void* state) const {
  const std::uint64_t tiles = tile_count(arguments_);
  if (tiles == 0) return;
  if (end - first == schedule.pieces) return run_tiles(0, tiles, state);
  run_tiles(share_start(tiles, schedule.pieces, first), share_start(tiles, schedule.pieces, end),
            state);
}

void Launch::run_tiles(std::uint64_t first, std::uint64_t end, void* state) const {
  kernel_->run(closure_, &arguments_, first, end, this_threads_local_memory(), state);
  os::store_fence();
}

void Launch::finish() const {
  if (!states_) return;
  const os::DefaultFloatingPoint environment;
  for (std::uint32_t piece = 1; piece < schedule.pieces; ++piece)
    kernel_->combine(closure_, states_, states_ + piece * state_stride_);
  kernel_->finish(closure_, states_);
}

Copy::Copy(void* to, const void* from, std::size_t bytes, const Machine& machine)
    : schedule(schedule_bytes(bytes, machine)), to_(static_cast<std::byte*>(to), bytes),
      from_(static_cast<const std::byte*>(from)) {
  const auto distance = address_of(to) - address_of(from);
  const bool overlaps = std::min(distance, -distance) < bytes;
  if (overlaps) schedule.pieces = 1;
  non_temporal_ = !overlaps && 2 * bytes > machine.cache_bytes;
}

void Copy::run(std::uint32_t first, std::uint32_t end) const {
  const std::size_t start = byte_start(to_, schedule, first);
  const std::size_t bytes = byte_start(to_, schedule, end) - start;
  if (non_temporal_) {
    os::copy_non_temporal(to_.data() + start, from_ + start, bytes);
    os::store_fence();
  } else if (bytes > 0) {
    std::memmove(to_.data() + start, from_ + start, bytes);
  }
}

Fill::Fill(void* to, std::span<const std::byte> pattern, std::size_t count, const Machine& machine,
           Payload& payload)
    : schedule(schedule_bytes(pattern.size() * count, machine)),
      to_(static_cast<std::byte*>(to), pattern.size() * count), period_(shortened(pattern).size()),
      non_temporal_(to_.size() > machine.cache_bytes) {
  const std::size_t bytes = std::min(to_.size(), period_ + fill_segment);
  std::byte* repeated = payload.reserve(bytes, min_alignment);
  repeat_pattern({repeated, bytes}, pattern);
  repeated_ = repeated;
}

void Fill::run(std::uint32_t first, std::uint32_t end) const {
  const std::size_t stop = byte_start(to_, schedule, end);
  for (std::size_t offset = byte_start(to_, schedule, first); offset < stop;) {
    std::byte* to = to_.data() + offset;
    const std::size_t room = fill_segment - address_of(to) % fill_segment;
    const std::size_t bytes = std::min(room, stop - offset);
    if (non_temporal_)
      os::copy_non_temporal(to, repeated_ + offset % period_, bytes);
    else
      std::memcpy(to, repeated_ + offset % period_, bytes);
    offset += bytes;
  }
  if (non_temporal_) os::store_fence();
}

} // namespace cliffless::cpu
