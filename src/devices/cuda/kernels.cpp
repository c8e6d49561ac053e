#include "devices/cuda/kernels.hpp"

#include "devices/gpu/executable.hpp"
#include "support/error.hpp"

namespace cliffless::cuda {
namespace {

constexpr std::array<std::uint64_t, 3> max_grid = {(1U << 31) - 1, 65535, 65535};

/// A function must ask for any shared memory beyond this.
constexpr std::uint64_t default_shared_bytes = 48 * kibibyte;

/// Profilers show a GPU kernel by its symbol.
void rename_entry(std::string& ptx, const std::string& symbol) {
  constexpr std::string_view entry = "cliffless_run";
  for (std::size_t at = 0; (at = ptx.find(entry, at)) != std::string::npos; at += symbol.size())
    ptx.replace(at, entry.size(), symbol);
}

} // namespace

std::string assemble(const Context& context, std::string ptx, const std::string& name) {
  rename_entry(ptx, gpu::symbol_for(name));
  const Driver& driver = context.cuda;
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

std::unique_ptr<Executable> load(Context& context, const DeviceProperties& device,
                                 const CompiledKernel& assembled, const std::string& name) {
  auto kernel = std::make_unique<gpu::GpuExecutable>(
      context, device, assembled.plan,
      gpu::KernelCode{assembled.code.c_str(), gpu::symbol_for(name), max_grid}, name);
  // This only raises a limit. A launch takes no more than it names.
  if (device.local_memory_bytes > default_shared_bytes)
    context.check(context.cuda.cuFuncSetAttribute(kernel->function(),
                                                  FunctionAttribute::max_dynamic_shared_bytes,
                                                  kernel->limits().local_bytes));
  return kernel;
}

} // namespace cliffless::cuda
