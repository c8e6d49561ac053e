#include "devices/opencl/device.hpp"

#include "compiler/interface/opencl_abi.hpp"
#include "devices/opencl/executable.hpp"
#include "devices/opencl/stream.hpp"
#include "support/address_range.hpp"
#include "support/error.hpp"
#include "support/settings.hpp"

#include <llvm/ADT/StringExtras.h>

namespace cliffless::opencl {
namespace {

/// What the group algorithms of the headers allow for.
constexpr std::uint32_t largest_work_group = 1024, largest_sub_group = 64;

class Queries {
public:
  Queries(const Loader& loader, DeviceHandle handle)
      : query_(loader.clGetDeviceInfo), handle_(handle), extensions_(text(DeviceInfo::extensions)) {
  }

  template <typename T> T value(DeviceInfo question) const {
    return query_.value<T>(handle_, question);
  }
  std::vector<std::size_t> sizes(DeviceInfo question) const {
    return query_.list<std::size_t>(handle_, question);
  }
  std::string text(DeviceInfo question) const {
    return llvm::StringRef(query_.text(handle_, question)).trim().str();
  }
  bool has(llvm::StringRef extension) const {
    return llvm::is_contained(llvm::split(extensions_, ' '), extension);
  }

  bool is_intel_gpu() const {
    return (value<Bits>(DeviceInfo::type) & device_type_gpu) &&
           has("cl_intel_device_attribute_query");
  }

  std::vector<std::uint32_t> sub_group_sizes() const {
    std::vector<std::uint32_t> usable;
    for (const std::size_t size : sizes(DeviceInfo::sub_group_sizes_intel))
      if (std::has_single_bit(size) && size <= largest_sub_group) usable.push_back(size);
    return usable;
  }

private:
  const decltype(Loader::clGetDeviceInfo)& query_;
  const DeviceHandle handle_;
  const std::string extensions_;
};

DeviceProperties properties_of(const Context& context) {
  using enum DeviceInfo;
  const Queries device(context.api, context.device);
  DeviceProperties properties;
  properties.is_gpu = device.value<Bits>(type) & device_type_gpu;
  properties.shared_memory = device.value<Count>(host_unified_memory)
                                 ? SharedMemory::drivers_in_place
                                 : SharedMemory::drivers_migrating;
  properties.has_private_context = true;
  properties.may_refuse_work_groups = true;
  properties.may_refuse_printf = true;
  properties.native_api = NativeApi::opencl;
  properties.name = device.text(name);
  properties.vendor = device.text(vendor);
  properties.vendor_id = device.value<Count>(vendor_id);
  if (device.is_intel_gpu()) {
    const auto version = device.value<Count>(ip_version_intel);
    properties.generation = {version >> 22, version >> 14 & 0xFF};
  }
  properties.driver_version = "OpenCL driver " + device.text(driver_version);
  properties.platform_name = "Cliffless OpenCL on " + context.api.clGetPlatformInfo.text(
                                                          context.platform, PlatformInfo::name);
  properties.compute_units = device.value<Count>(max_compute_units);
  properties.clock_mhz = device.value<Count>(max_clock_frequency);
  properties.memory_bytes = device.value<std::uint64_t>(global_mem_size);
  // Room for the padding of an allocation.
  properties.largest_allocation = device.value<std::uint64_t>(max_mem_alloc_size) - min_alignment;
  properties.local_memory_bytes = device.value<std::uint64_t>(local_mem_size);
  properties.has_dedicated_local_memory =
      device.value<Count>(local_mem_type) == dedicated_local_memory;
  properties.cache_line_bytes = device.value<Count>(global_mem_cacheline_size);
  properties.max_work_group_size =
      std::min<std::size_t>(device.value<std::size_t>(max_work_group_size), largest_work_group);
  const std::vector<std::size_t> extents = device.sizes(max_work_item_sizes);
  for (unsigned axis = 0; axis < 3; ++axis)
    properties.max_work_item_sizes[axis] =
        std::min<std::size_t>(extents.at(axis), properties.max_work_group_size);
  properties.sub_group_sizes = device.sub_group_sizes();
  if (!llvm::is_contained(properties.sub_group_sizes, default_sub_group_size))
    properties.default_sub_group_size = std::ranges::max(properties.sub_group_sizes);
  properties.has_atomic64 =
      device.has("cl_khr_int64_base_atomics") && device.has("cl_khr_int64_extended_atomics");
  return properties;
}

TargetDescription target_of(const Context& context, const DeviceProperties& properties) {
  using enum DeviceInfo;
  const Queries device(context.api, context.device);
  TargetDescription target;
  target.model = TargetDescription::Model::simt;
  target.triple = "spirv64";
  // The cache holds the driver's binaries, which are for one chip.
  target.cpu = properties.name;
  target.cache_bytes = device.value<std::uint64_t>(global_mem_cache_size);
  target.has_fp64 = device.has("cl_khr_fp64");
  target.has_fp16 = device.has("cl_khr_fp16");
  target.most_threads = properties.max_work_group_size;
  target.most_parameter_bytes = device.value<std::size_t>(max_parameter_size);
  if (!properties.is_gpu) {
    (target.features = opencl_abi::vectorizing_driver) += ',';
    // Its driver would turn wider accesses into gathers. Eager passes give it what a GPU gets.
    if (settings().passes != PassPolicy::eager) target.vector_bytes = 1;
  }
  const auto adds = [&](DeviceInfo capabilities) {
    constexpr Bits anywhere = global_fp_atomic_add | local_fp_atomic_add;
    return device.has("cl_ext_float_atomics") &&
           (device.value<Bits>(capabilities) & anywhere) == anywhere;
  };
  if (adds(single_fp_atomic_capabilities_ext)) target.features += "+atomic-add-f32,";
  if (adds(double_fp_atomic_capabilities_ext)) target.features += "+atomic-add-f64,";
  return target;
}

Hardware hardware_of(const Context& context, const DeviceProperties& properties) {
  using enum DeviceInfo;
  const Queries device(context.api, context.device);
  Hardware own;
  if (device.has("cl_khr_device_uuid"))
    own.uuid = device.value<std::array<unsigned char, 16>>(uuid_khr);
  if (device.has("cl_khr_pci_bus_info"))
    own.pci_address = std::apply(pci_address, device.value<std::array<Count, 4>>(pci_bus_info_khr));
  if (!properties.is_gpu) own.device_id = device_id_from(properties.name, properties.compute_units);
  if (!device.is_intel_gpu()) return own;
  own.device_id = device.value<Count>(id_intel);
  own.gpu_eu_count = properties.compute_units;
  own.gpu_slices = device.value<Count>(num_slices_intel);
  own.gpu_subslices_per_slice = device.value<Count>(num_sub_slices_per_slice_intel);
  own.gpu_eu_count_per_subslice = device.value<Count>(num_eus_per_sub_slice_intel);
  own.gpu_hw_threads_per_eu = device.value<Count>(num_threads_per_eu_intel);
  return own;
}

class OpenclDevice final : public Device {
public:
  OpenclDevice(const Loader& loader, Platform platform, DeviceHandle handle)
      : context_(Api(loader, platform), platform, handle), properties_(properties_of(context_)),
        target_(target_of(context_, properties_)) {}

  const DeviceProperties& properties() const override { return properties_; }
  const TargetDescription& target() const override { return target_; }
  Hardware hardware() const override { return hardware_of(context_, properties_); }
  const Context& context() const { return context_; }

  void* allocate(std::size_t bytes, std::size_t alignment, MemoryKind kind) override try {
    const std::uint64_t most = properties_.largest_allocation;
    // The last of these bytes keeps one past the end inside the block.
    const std::size_t extra = std::max(alignment, min_alignment);
    if (bytes > most || extra - min_alignment > most - bytes)
      throw Error(Error::Kind::out_of_memory,
                  "the device allows " + std::to_string(most) + " in one allocation");
    std::size_t stagger = next_stagger_for(bytes, alignment);
    if (bytes + extra + stagger > most) stagger = 0;
    void* block = context_.allocate(stagger + bytes + extra, kind);
    return static_cast<std::byte*>(block) + stagger + -address_of(block) % extra;
  } catch (const Error& error) {
    throw Error(error.kind(), "cannot allocate " + std::to_string(bytes) + " bytes for " +
                                  properties_.name + ": " + error.what());
  }

  void free(void* address, std::size_t, MemoryKind) override {
    if (!has_shut_down())
      context_.api.clMemFreeINTEL(context_.handle, context_.allocation_at(address).data());
  }

  std::span<const std::byte> native_allocation(const void* address) override {
    return context_.allocation_at(address);
  }

  void retain_native(const NativeHandles& handles) override {
    if (handles.context) context_.api.clRetainContext(context_.handle);
    if (handles.stream) context_.api.clRetainCommandQueue(static_cast<QueueHandle>(handles.stream));
  }

  std::unique_ptr<Stream> create_stream() override { return opencl::create_stream(context_); }

  /// A driver loads its compiler for the first program.
  bool can_build_on_any_thread() const override { return has_assembled_; }

  std::string assemble(std::string code, const std::string&) override {
    std::string binary = opencl::assemble(context_, code);
    has_assembled_ = true;
    return binary;
  }

  std::unique_ptr<Executable> load(const CompiledKernel& assembled,
                                   const std::string& name) override {
    return std::make_unique<OpenclExecutable>(context_, properties_, assembled, name);
  }

private:
  Context context_;
  const DeviceProperties properties_;
  const TargetDescription target_;
  std::atomic<bool> has_assembled_ = false;
};

} // namespace

std::string unsuitability(const Loader& loader, DeviceHandle handle) {
  using enum DeviceInfo;
  const Queries device(loader, handle);
  if (!device.value<Count>(available)) return "it is not available";
  if (!device.has("cl_khr_il_program") ||
      !llvm::StringRef(device.text(il_version)).contains("SPIR-V_1.2"))
    return "it does not take SPIR-V 1.2";
  if (device.value<Count>(address_bits) != 64) return "its addresses do not have 64 bits";
  for (const char* extension :
       {"cl_intel_unified_shared_memory", "cl_intel_subgroups", "cl_intel_required_subgroup_size"})
    if (!device.has(extension)) return std::string("it lacks ") + extension;
  for (const DeviceInfo kind : {host_mem_capabilities_intel, device_mem_capabilities_intel,
                                single_device_shared_mem_capabilities_intel})
    if (!(device.value<Bits>(kind) & usm_access)) return "it lacks one of the three kinds of USM";
  return device.sub_group_sizes().empty() ? "it has no sub-groups whose size is a power of two"
                                          : "";
}

Device& create_device(const Loader& loader, Platform platform, DeviceHandle handle) {
  return *new OpenclDevice(loader, platform, handle);
}

const Context& context_of(const Device& device) {
  return static_cast<const OpenclDevice&>(device).context();
}

} // namespace cliffless::opencl
