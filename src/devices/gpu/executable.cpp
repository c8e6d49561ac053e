#include "devices/gpu/executable.hpp"

#include "devices/common.hpp"
#include "support/error.hpp"

#include <bit>
#include <cctype>
#include <utility>

namespace cliffless::gpu {
namespace {

FunctionHandle load_kernel(const Context& context, const KernelCode& code,
                           const std::string& name) {
  try {
    return context.load_function(code.module, code.symbol.c_str());
  } catch (const Error& error) {
    throw Error(error.kind() == Error::Kind::runtime ? Error::Kind::build : error.kind(),
                "cannot load kernel " + name + ": " + error.what());
  }
}

} // namespace

std::string symbol_for(std::string_view readable_name) {
  std::string symbol;
  for (const unsigned char c : readable_name) {
    if (c < 128 && std::isalnum(c))
      symbol += static_cast<char>(c);
    else if (!symbol.empty() && symbol.back() != '_')
      symbol += '_';
  }
  if (!symbol.empty() && symbol.back() == '_') symbol.pop_back();
  return symbol.empty() || std::isdigit(symbol.front()) ? "kernel_" + symbol : symbol;
}

Scratch::~Scratch() {
  if (memory_) std::ignore = context_.driver.free(memory_);
}

void* Scratch::reserve(std::size_t bytes) {
  if (holds(bytes)) return memory_;
  const Driver& driver = context_.driver;
  capacity_ = 0;
  if (memory_) {
    context_.check(driver.synchronize_stream(stream_));
    context_.check(driver.free(std::exchange(memory_, nullptr)));
  }
  const std::size_t capacity = std::max(std::bit_ceil(bytes), 256 * kibibyte);
  void* memory = nullptr;
  context_.check(driver.allocate(&memory, capacity));
  memory_ = memory;
  context_.check(driver.memset_8(memory_, 0, reduction_header, stream_));
  capacity_ = capacity;
  return memory_;
}

GpuExecutable::GpuExecutable(Context& context, const DeviceProperties& device,
                             const LaunchPlan& plan, const KernelCode& code, std::string name)
    : Executable(plan), context_(context), device_(device),
      function_(load_kernel(context, code, name)), max_grid_(code.max_grid),
      has_output_(code.has_output),
      limits_{std::move(name), device.max_work_item_sizes,
              attribute(FunctionAttribute::max_threads_per_block),
              device.local_memory_bytes - attribute(FunctionAttribute::static_shared_bytes)} {}

Executable::Resources GpuExecutable::resources() const {
  const Context::Current current(context_);
  return {attribute(FunctionAttribute::registers), attribute(FunctionAttribute::stack_bytes)};
}

unsigned GpuExecutable::attribute(FunctionAttribute attribute) const {
  int value = 0;
  context_.check(context_.driver.get_function_attribute(&value, attribute, function_));
  return value;
}

std::uint32_t GpuExecutable::resident_blocks(std::uint32_t threads,
                                             std::uint32_t shared_bytes) const {
  const Occupancy known = occupancy_.load(std::memory_order_relaxed);
  if (known.threads == threads && known.shared_bytes == shared_bytes) return known.blocks;
  int each = 0;
  context_.check(context_.driver.resident_blocks(&each, function_, threads, shared_bytes));
  const std::uint32_t blocks = each * device_.compute_units;
  occupancy_.store({threads, shared_bytes, blocks}, std::memory_order_relaxed);
  return blocks;
}

void GpuExecutable::launch(LaunchBuffers& buffers, std::span<const std::byte> closure,
                           const Geometry& geometry) const {
  const Block block = block_for(plan, geometry, limits_);
  const std::uint64_t local_bytes = local_bytes_for(plan, geometry, limits_);
  LaunchArguments arguments = arguments_for(plan, geometry);
  void* closure_address = nullptr;
  if (plan.closure_by_address) {
    closure_address = buffers.closure.reserve(round_up(closure.size() + 1, min_alignment));
    // A source that is pageable, as this copy is, has been read when the call returns.
    const std::vector<std::byte> copy(closure.begin(), closure.end());
    context_.check(context_.start_copy(closure_address, copy.data(), copy.size(), buffers.stream));
    closure = std::as_bytes(std::span(&closure_address, 1));
  }
  void* const output = has_output_ ? context_.output_parameter(buffers.stream) : nullptr;

  const auto add_grid = [&](const Block& grid) {
    buffers.batch.add({function_, &limits_.kernel_name, grid, block, std::uint32_t(local_bytes),
                       arguments, output},
                      closure);
  };
  if (!plan.blocks_share_tiles()) return for_each_grid(arguments, max_grid_, add_grid);
  const ReductionGrid grid(plan, arguments, resident_blocks(volume(block), local_bytes));
  if (!buffers.reduction.holds(grid.memory_bytes)) buffers.batch.start_together();
  arguments.reduction_memory = buffers.reduction.reserve(grid.memory_bytes);
  grid.launch(plan, arguments, add_grid);
}

} // namespace cliffless::gpu
