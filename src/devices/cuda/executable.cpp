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

/// Large states make a reduction use fewer blocks, not more memory than this.
constexpr std::uint64_t max_reduction_bytes = 256 * mebibyte;

template <typename Axes> std::string extent_text(const Axes& axes) {
  return std::to_string(axes[2]) + " x " + std::to_string(axes[1]) + " x " +
         std::to_string(axes[0]);
}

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
    : context_(context), device_(device), name_(std::move(name)), plan_(assembled.plan),
      function_(load_kernel(context, assembled.code, name_)),
      max_threads_(attribute(FunctionAttribute::max_threads_per_block)),
      max_local_bytes_(device.local_memory_bytes -
                       attribute(FunctionAttribute::static_shared_bytes)) {
  // This only raises a limit. A launch takes no more than it names.
  if (device.local_memory_bytes > default_shared_bytes)
    context.check(context.driver.cuFuncSetAttribute(
        function_, FunctionAttribute::max_dynamic_shared_bytes, max_local_bytes_));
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

CudaExecutable::Extent CudaExecutable::block_for(const Geometry& geometry) const {
  if (geometry.local_bytes > max_local_bytes_)
    throw Error(Error::Kind::out_of_memory, "kernel " + name_ + " needs " +
                                                std::to_string(geometry.local_bytes) +
                                                " bytes of local memory, but the GPU offers it " +
                                                std::to_string(max_local_bytes_));
  if (!plan_.tile_is_group) return plan_.threads;

  const auto& local = geometry.local;
  const auto refuse = [&](const std::string& reason) {
    throw Error(Error::Kind::nd_range, "kernel " + name_ + " cannot run in work-groups of " +
                                           extent_text(local) + ": " + reason);
  };
  Extent block{};
  for (unsigned axis = 0; axis < 3; ++axis) {
    if (local[axis] > device_.max_work_item_sizes[axis])
      refuse("the GPU allows at most " + extent_text(device_.max_work_item_sizes));
    block[axis] = local[axis];
  }
  if (const std::uint32_t threads = block[0] * block[1] * block[2]; threads > max_threads_)
    refuse("that is " + std::to_string(threads) + " work-items, and with " +
           std::to_string(attribute(FunctionAttribute::registers)) +
           " registers each the GPU allows at most " + std::to_string(max_threads_));
  return block;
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
  const Extent block = block_for(geometry);
  LaunchArguments arguments = arguments_for(plan_, geometry);

  // The driver reads as much as the code declares, which may be rounded up.
  buffers.parameter.resize(round_up(closure.size() + 1, min_alignment));
  std::ranges::copy(closure, buffers.parameter.begin());
  std::array<void*, 2> parameters = {buffers.parameter.data(), &arguments};
  void* closure_address = nullptr;
  if (plan_.closure_by_address) {
    closure_address = buffers.closure.reserve(buffers.parameter.size());
    context_.check(driver.cuMemcpyAsync(closure_address, buffers.parameter.data(), closure.size(),
                                        buffers.stream));
    parameters[0] = static_cast<void*>(&closure_address);
  }

  const auto start_grid = [&](std::uint32_t x, std::uint32_t y, std::uint32_t z) {
    const Result result =
        driver.cuLaunchKernel(function_, x, y, z, block[0], block[1], block[2],
                              geometry.local_bytes, buffers.stream, parameters.data(), nullptr);
    try {
      context_.check(result);
    } catch (const Error& error) {
      throw Error(error.kind(), "cannot launch kernel " + name_ + ": " + error.what());
    }
    context_.note_launch(name_);
  };

  if (plan_.state_size > 0) {
    const std::uint64_t stride = round_up(plan_.state_size, plan_.state_alignment);
    const std::uint64_t resident =
        resident_blocks(block[0] * block[1] * block[2], geometry.local_bytes);
    const std::uint64_t blocks = std::max<std::uint64_t>(
        std::min({tile_count(arguments), resident, max_reduction_bytes / stride}), 1);
    arguments.reduction_memory = buffers.reduction.reserve(reduction_header + blocks * stride);
    start_grid(blocks, 1, 1);
    return;
  }

  if (tile_count(arguments) == 0) return;
  const auto& tiles = arguments.tiles;
  auto& first = arguments.first_tile;
  const auto blocks = [&](unsigned axis) {
    return std::min(tiles[axis] - first[axis], max_grid[axis]);
  };
  for (first[2] = 0; first[2] < tiles[2]; first[2] += max_grid[2])
    for (first[1] = 0; first[1] < tiles[1]; first[1] += max_grid[1])
      for (first[0] = 0; first[0] < tiles[0]; first[0] += max_grid[0])
        start_grid(blocks(0), blocks(1), blocks(2));
}

} // namespace cliffless::cuda
