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
  if (bytes <= capacity_) return memory_;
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
  const Driver& driver = context_.driver;
  const Block block = block_for(plan, geometry, limits_);
  LaunchArguments arguments = arguments_for(plan, geometry);

  // The driver reads as much as the code declares, which may be rounded up.
  buffers.parameter.resize(round_up(closure.size() + 1, min_alignment));
  std::ranges::copy(closure, buffers.parameter.begin());
  std::array<void*, 3> parameters = {buffers.parameter.data(), &arguments,
                                     has_output_ ? context_.output_parameter(buffers.stream)
                                                 : nullptr};
  void* closure_address = nullptr;
  if (plan.closure_by_address) {
    closure_address = buffers.closure.reserve(buffers.parameter.size());
    context_.check(context_.start_copy(closure_address, buffers.parameter.data(), closure.size(),
                                       buffers.stream));
    parameters[0] = static_cast<void*>(&closure_address);
  }

  const auto start_grid = [&](const Block& grid) {
    const Result result =
        driver.launch_kernel(function_, grid[0], grid[1], grid[2], block[0], block[1], block[2],
                             geometry.local_bytes, buffers.stream, parameters.data(), nullptr);
    try {
      context_.check(result);
    } catch (const Error& error) {
      throw Error(error.kind(),
                  "cannot launch kernel " + limits_.kernel_name + ": " + error.what());
    }
    context_.note_launch(limits_.kernel_name);
  };

  if (!plan.blocks_share_tiles()) return for_each_grid(arguments, max_grid_, start_grid);
  const ReductionGrid grid(plan, arguments, resident_blocks(volume(block), geometry.local_bytes));
  arguments.reduction_memory = buffers.reduction.reserve(grid.memory_bytes);
  grid.launch(plan, arguments, start_grid);
}

} // namespace cliffless::gpu
