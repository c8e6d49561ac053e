#include "devices/cuda/device.hpp"

#include "devices/cuda/kernels.hpp"
#include "devices/gpu/device.hpp"
#include "support/error.hpp"

#include <filesystem>
#include <fstream>

namespace cliffless::cuda {
namespace {

/// An architecture that LLVM knows, with the PTX version and the driver that it takes. The driver
/// compiles PTX for any later GPU too.
struct Architecture {
  unsigned capability, ptx;
  int driver;
};

constexpr auto architectures = std::to_array<Architecture>({
    {121, 88, 12090},
    {120, 87, 12080},
    {110, 90, 13000},
    {103, 88, 12090},
    {100, 86, 12080},
    {90, 78, 11080},
    {89, 78, 11080},
    {87, 74, 11040},
    {86, 71, 11010},
    {80, 70, 11000},
    {75, 70, 11000},
    {72, 70, 11000},
    {70, 70, 11000},
    {62, 70, 11000},
    {61, 70, 11000},
});

DeviceProperties properties_of(const Context& context, DeviceHandle handle, bool has_libdevice) {
  using enum DeviceAttribute;
  const Driver& driver = context.cuda;
  std::array<char, 256> name{};
  driver.check(driver.cuDeviceGetName(name.data(), name.size() - 1, handle));

  DeviceProperties properties;
  properties.is_gpu = true;
  // With unified addressing the driver finds the way, through the host if need be.
  properties.copies_between_peers = true;
  properties.takes_native_commands = true;
  properties.replays_launches = context.cuda.cuGraphInstantiateWithFlags.address != nullptr;
  properties.native_api = NativeApi::cuda;
  properties.may_refuse_kernels = !has_libdevice;
  properties.name = name.data();
  properties.vendor = "NVIDIA";
  properties.vendor_id = nvidia_vendor_id;
  properties.generation = {context.attribute(capability_major),
                           context.attribute(capability_minor)};
  properties.driver_version = "CUDA " + version_text(driver.version);
  properties.platform_name = "Cliffless CUDA";
  properties.compute_units = context.attribute(multiprocessors);
  properties.clock_mhz = context.attribute(clock_khz) / 1000;
  driver.check(driver.cuDeviceTotalMem(&properties.memory_bytes, handle));
  properties.local_memory_bytes =
      std::max(context.attribute(max_shared_bytes), context.attribute(max_shared_bytes_on_request));
  properties.max_work_group_size = context.attribute(max_threads_per_block);
  properties.max_work_item_sizes = {context.attribute(max_block_x), context.attribute(max_block_y),
                                    context.attribute(max_block_z)};
  // Programs that were written for a list of one take its first or its last as the warp's size.
  properties.sub_group_sizes = {32, 8, 16, 32};
  properties.cache_line_bytes = 128;
  properties.has_dedicated_local_memory = true;
  return properties;
}

TargetDescription target_of(const Context& context, const std::string& name,
                            const std::string& libdevice) {
  const unsigned capability = 10 * context.attribute(DeviceAttribute::capability_major) +
                              context.attribute(DeviceAttribute::capability_minor);
  const auto best = std::ranges::find_if(architectures, [&](const Architecture& architecture) {
    return architecture.capability <= capability && architecture.driver <= context.cuda.version;
  });
  if (best == architectures.end())
    throw Error(Error::Kind::unsupported,
                name + " is too old: it is sm_" + std::to_string(capability) + ", and sm_" +
                    std::to_string(architectures.back().capability) + " or later is needed");

  TargetDescription target;
  target.model = TargetDescription::Model::simt;
  target.triple = "nvptx64-nvidia-cuda";
  target.cpu = "sm_" + std::to_string(best->capability);
  target.features = "+ptx" + std::to_string(best->ptx);
  target.math_library = libdevice;
  target.vector_bytes = 16;
  target.cache_bytes = context.attribute(DeviceAttribute::l2_cache_bytes);
  return target;
}

std::optional<std::uint32_t> pci_device_id(const Driver& driver, DeviceHandle handle,
                                           const std::string& address) {
  int both = 0;
  if (driver.cuDeviceGetAttribute(&both, DeviceAttribute::pci_ids, handle).status ==
      Status::success) {
    // NVIDIA does not say which half is which.
    const std::uint32_t low = both & 0xFFFF, high = static_cast<std::uint32_t>(both) >> 16;
    return low == nvidia_vendor_id ? high : low;
  }
  return pci_device_id_at(address);
}

Hardware hardware_of(const Context& context, DeviceHandle handle) {
  using enum DeviceAttribute;
  const Driver& driver = context.cuda;
  Hardware own;
  own.pci_address = pci_address(context.attribute(pci_domain), context.attribute(pci_bus),
                                context.attribute(pci_slot), 0);
  own.device_id = pci_device_id(driver, handle, *own.pci_address);
  if (driver.cuDeviceGetUuid.address)
    driver.check(driver.cuDeviceGetUuid(own.uuid.emplace().data(), handle));
  const std::uint64_t khz = context.attribute(memory_clock_khz);
  own.memory_clock_rate = khz / 1000;
  own.memory_bus_width = context.attribute(memory_bus_bits);
  // Two transfers in each cycle.
  own.max_mem_bandwidth = 2 * 1000 * khz * *own.memory_bus_width / 8;
  own.knows_available_bytes = true;
  return own;
}

class CudaDevice final : public gpu::GpuDevice {
public:
  CudaDevice(const Driver& driver, DeviceHandle handle, const std::string& libdevice)
      : driver_(driver), handle_(handle), context_(driver_, handle),
        properties_(properties_of(context_, handle, !libdevice.empty())),
        target_(target_of(context_, properties_.name, libdevice)),
        overlay_memory_(create_overlay_memory(context_)) {}

  const DeviceProperties& properties() const override { return properties_; }
  const TargetDescription& target() const override { return target_; }
  Hardware hardware() const override { return hardware_of(context_, handle_); }

  OverlayMemory* overlay_memory() override { return overlay_memory_.get(); }

  PeerAccess peer_access(const Device& owner) const override {
    if (&owner == this || owner.properties().native_api != NativeApi::cuda ||
        !driver_.cuDeviceCanAccessPeer.address)
      return PeerAccess::none;
    const DeviceHandle peer = static_cast<const CudaDevice&>(owner).handle_;
    int has_access = 0, has_atomics = 0;
    driver_.check(driver_.cuDeviceCanAccessPeer(&has_access, handle_, peer));
    if (!has_access) return PeerAccess::none;
    driver_.check(driver_.cuDeviceGetP2PAttribute(&has_atomics, PeerAttribute::native_atomics,
                                                  handle_, peer));
    return has_atomics ? PeerAccess::atomic : PeerAccess::plain;
  }

  /// The program's own CUDA code shares both contexts, and may have made the change already.
  void set_peer_access(Device& owner, bool is_enabled) override {
    const gpu::ContextHandle peer = static_cast<CudaDevice&>(owner).context_.handle();
    const Context::Current current(context_);
    const Result result =
        is_enabled ? driver_.cuCtxEnablePeerAccess(peer, 0) : driver_.cuCtxDisablePeerAccess(peer);
    if (result.status != (is_enabled ? peer_already_enabled : peer_not_enabled))
      context_.check(result);
  }

  /// The driver loads its assembler at the first use.
  void load_libraries() noexcept override try {
    if (!has_assembler_) assemble(".version 7.0\n.target sm_61\n.address_size 64\n", "nothing");
    has_assembler_ = true;
  } catch (const Error&) { // NOLINT(bugprone-empty-catch)
    // A kernel will meet the same error.
  }

  std::string assemble(std::string code, const std::string& name) override {
    const Context::Current current(context_);
    return cuda::assemble(context_, std::move(code), name);
  }

  std::unique_ptr<Executable> load(const CompiledKernel& assembled,
                                   const std::string& name) override {
    const Context::Current current(context_);
    return cuda::load(context_, properties_, assembled, name);
  }

private:
  Context& context() override { return context_; }

  const Driver driver_;
  const DeviceHandle handle_;
  Context context_;
  const DeviceProperties properties_;
  const TargetDescription target_;
  const std::unique_ptr<OverlayMemory> overlay_memory_;
  std::atomic<bool> has_assembler_ = false;
};

} // namespace

std::string find_libdevice(const Settings::Environment& environment) {
  std::vector<std::string> toolkits = {environment("CUDA_HOME"), environment("CUDA_PATH"),
                                       "/usr/local/cuda"};
  const std::size_t unversioned = toolkits.size();
  std::error_code error;
  for (std::filesystem::directory_iterator entry("/usr/local", error), end; entry != end;
       entry.increment(error))
    if (entry->path().filename().string().starts_with("cuda-")) toolkits.push_back(entry->path());
  // The last in the alphabet tends to be the newest.
  std::sort(toolkits.begin() + unversioned, toolkits.end(), std::greater());
  toolkits.insert(toolkits.end(), {"/usr/lib/nvidia-cuda-toolkit", "/usr/lib/cuda", "/opt/cuda",
                                   environment("CONDA_PREFIX")});
  for (const std::string& toolkit : toolkits)
    for (const char* file : {"/nvvm/libdevice/libdevice.10.bc", "/libdevice/libdevice.10.bc"})
      if (!toolkit.empty() && std::ifstream(toolkit + file)) return toolkit + file;
  return {};
}

DeviceList find_devices(const Settings& settings) {
  return find_devices("libcuda.so.1", settings.libdevice.empty()
                                          ? find_libdevice(environment_variable)
                                          : settings.libdevice);
}

DeviceList find_devices(const std::string& library, const std::string& libdevice) {
  DeviceList list;
  list.noting_problem([&] {
    const Driver driver(library);
    int count = 0;
    driver.check(driver.device_count(&count));
    if (count == 0) list.problems.emplace_back("the NVIDIA driver sees no GPU");
    for (int ordinal = 0; ordinal < count; ++ordinal)
      list.noting_problem([&] {
        DeviceHandle handle{};
        driver.check(driver.cuDeviceGet(&handle, ordinal));
        list.devices.push_back(new CudaDevice(driver, handle, libdevice));
      });
  });
  if (!list.devices.empty() && libdevice.empty())
    list.problems.emplace_back("libdevice was not found, so GPU kernels cannot call most math "
                               "functions: install the CUDA toolkit, or set CLIFFLESS_LIBDEVICE");
  return list;
}

} // namespace cliffless::cuda
