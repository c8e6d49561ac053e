#include "devices/cuda/executable.hpp"

#include "devices/common.hpp"
#include "support/error.hpp"

#include <bit>
#include <cctype>
#include <utility>

namespace cliffless::cuda {
namespace {

constexpr std::array<std::uint64_t, 3> max_grid = {(1U << 31) - 1, 65535, 65535};

/// A function must ask for any shared memory beyond this.
constexpr std::uint64_t default_shared_bytes = 48 * kibibyte;

/// What tools that show a GPU kernel's symbol call it: "Voltage_fdtd_cpp_49".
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

FunctionHandle load_kernel(const Context& context, const std::string& cubin,
                           const std::string& name) {
  try {
    return context.load_function(cubin.c_str(), symbol_for(name).c_str());
  } catch (const Error& error) {
    throw Error(error.kind() == Error::Kind::runtime ? Error::Kind::build : error.kind(),
                "cannot load kernel " + name + ": " + error.what());
  }
}

/// Profilers show a GPU kernel by its symbol.
void rename_entry(std::string& ptx, const std::string& symbol) {
  constexpr std::string_view entry = "cliffless_run";
  for (std::size_t at = 0; (at = ptx.find(entry, at)) != std::string::npos; at += symbol.size())
    ptx.replace(at, entry.size(), symbol);
}

} // namespace

std::string assemble(const Context& context, std::string ptx, const std::string& name) {
  rename_entry(ptx, symbol_for(name));
  const Driver& driver = context.driver;
  // The driver writes to the log and to these values for as long as the link exists.
  std::string log(16 * kibibyte, '\0');
  std::array options = {JitOption::error_log, JitOption::error_log_bytes};
  std::array<void*, 2> values = {log.data(), reinterpret_cast<void*>(log.size())};
  LinkHandle handle = nullptr;
  context.check(driver.cuLinkCreate(options.size(), options.data(), values.data(), &handle));
  const auto destroy = [&](LinkHandle link) { std::ignore = driver.cuLinkDestroy(link); };
  const std::unique_ptr<OpaqueLink, decltype(destroy)> link(handle, destroy);

  void* cubin = nullptr;
  std::size_t bytes = 0;
  Result result = driver.cuLinkAddData(handle, JitInput::ptx, ptx.data(), ptx.size() + 1, "kernel",
                                       0, nullptr, nullptr);
  if (result.status == Status::success) result = driver.cuLinkComplete(handle, &cubin, &bytes);
  if (result.status != Status::success)
    throw Error(Error::Kind::build, driver.describe(result) + "\n" + log.substr(0, log.find('\0')));
  return {static_cast<const char*>(cubin), bytes};
}

Scratch::~Scratch() {
  if (memory_) std::ignore = context_.driver.cuMemFree(memory_);
}

void* Scratch::reserve(std::size_t bytes) {
  if (bytes <= capacity_) return memory_;
  const Driver& driver = context_.driver;
  capacity_ = 0;
  if (memory_) {
    context_.check(driver.cuStreamSynchronize(stream_));
    context_.check(driver.cuMemFree(std::exchange(memory_, nullptr)));
  }
  const std::size_t capacity = std::max(std::bit_ceil(bytes), 256 * kibibyte);
  void* memory = nullptr;
  context_.check(driver.cuMemAlloc(&memory, capacity));
  memory_ = memory;
  context_.check(driver.cuMemsetD8Async(memory_, 0, reduction_header, stream_));
  capacity_ = capacity;
  return memory_;
}

CudaExecutable::CudaExecutable(Context& context, const DeviceProperties& device,
                               const CompiledKernel& assembled, std::string name)
    : Executable(assembled.plan), context_(context), device_(device),
      function_(load_kernel(context, assembled.code, name)),
      limits_{std::move(name), device.max_work_item_sizes,
              attribute(FunctionAttribute::max_threads_per_block),
              device.local_memory_bytes - attribute(FunctionAttribute::static_shared_bytes)} {
  // This only raises a limit. A launch takes no more than it names.
  if (device.local_memory_bytes > default_shared_bytes)
    context.check(context.driver.cuFuncSetAttribute(
        function_, FunctionAttribute::max_dynamic_shared_bytes, limits_.local_bytes));
}

Executable::Resources CudaExecutable::resources() const {
  const Context::Current current(context_);
  return {attribute(FunctionAttribute::registers), attribute(FunctionAttribute::stack_bytes)};
}

unsigned CudaExecutable::attribute(FunctionAttribute attribute) const {
  int value = 0;
  context_.check(context_.driver.cuFuncGetAttribute(&value, attribute, function_));
  return value;
}

std::uint32_t CudaExecutable::resident_blocks(std::uint32_t threads,
                                              std::uint32_t shared_bytes) const {
  const Occupancy known = occupancy_.load(std::memory_order_relaxed);
  if (known.threads == threads && known.shared_bytes == shared_bytes) return known.blocks;
  int each = 0;
  context_.check(context_.driver.cuOccupancyMaxActiveBlocksPerMultiprocessor(
      &each, function_, threads, shared_bytes));
  const std::uint32_t blocks = each * device_.compute_units;
  occupancy_.store({threads, shared_bytes, blocks}, std::memory_order_relaxed);
  return blocks;
}

void CudaExecutable::launch(LaunchBuffers& buffers, std::span<const std::byte> closure,
                            const Geometry& geometry) const {
  const Driver& driver = context_.driver;
  const Block block = block_for(plan, geometry, limits_);
  LaunchArguments arguments = arguments_for(plan, geometry);

  // The driver reads as much as the code declares, which may be rounded up.
  buffers.parameter.resize(round_up(closure.size() + 1, min_alignment));
  std::ranges::copy(closure, buffers.parameter.begin());
  std::array<void*, 2> parameters = {buffers.parameter.data(), &arguments};
  void* closure_address = nullptr;
  if (plan.closure_by_address) {
    closure_address = buffers.closure.reserve(buffers.parameter.size());
    context_.check(driver.cuMemcpyAsync(closure_address, buffers.parameter.data(), closure.size(),
                                        buffers.stream));
    parameters[0] = static_cast<void*>(&closure_address);
  }

  const auto start_grid = [&](const Block& grid) {
    const Result result =
        driver.cuLaunchKernel(function_, grid[0], grid[1], grid[2], block[0], block[1], block[2],
                              geometry.local_bytes, buffers.stream, parameters.data(), nullptr);
    try {
      context_.check(result);
    } catch (const Error& error) {
      throw Error(error.kind(),
                  "cannot launch kernel " + limits_.kernel_name + ": " + error.what());
    }
    context_.note_launch(limits_.kernel_name);
  };

  if (!plan.blocks_share_tiles()) return for_each_grid(arguments, max_grid, start_grid);
  const ReductionGrid grid(plan, arguments, resident_blocks(volume(block), geometry.local_bytes));
  arguments.reduction_memory = buffers.reduction.reserve(grid.memory_bytes);
  grid.launch(plan, arguments, start_grid);
}

} // namespace cliffless::cuda
