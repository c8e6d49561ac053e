#include "devices/hip/device.hpp"

#include "devices/gpu/device.hpp"
#include "devices/gpu/executable.hpp"
#include "devices/hip/linker.hpp"
#include "devices/hip/overlay.hpp"

#include <llvm/TargetParser/TargetParser.h>

#include <forward_list>

namespace cliffless::hip {
namespace {

constexpr unsigned oldest_generation = 9;
/// Some chips have more, but the compiler counts on this.
constexpr std::uint64_t most_local_bytes = 64 * kibibyte;

template <std::size_t size> std::string text_of(const std::array<char, size>& field) {
  return {field.begin(), std::ranges::find(field, '\0')};
}

LegacyProperties describe(const Driver& driver, DeviceHandle handle) {
  LegacyProperties description{};
  driver.check(driver.hipGetDevicePropertiesR0000(&description, handle));
  return description;
}

TargetDescription target_of(const Context& context, const LegacyProperties& description,
                            const std::string& ocml) {
  const std::string architecture = text_of(description.architecture);
  const auto [chip, features] = llvm::StringRef(architecture).split(':');
  if (const unsigned generation = llvm::AMDGPU::getIsaVersion(chip).Major;
      generation < oldest_generation)
    throw Error(Error::Kind::unsupported,
                "the AMD GPU " + text_of(description.name) + " is left out: it is " + chip.str() +
                    (generation == 0 ? ", which this version of Cliffless does not know"
                                     : ", and gfx900 or later is needed"));

  TargetDescription target;
  target.model = TargetDescription::Model::simt;
  target.triple = amdgpu_abi::triple;
  target.cpu = chip;
  target.features = features;
  target.math_library = ocml;
  target.vector_bytes = 16;
  target.cache_bytes = context.attribute(DeviceAttribute::l2_cache_bytes);
  return target;
}

DeviceProperties properties_of(const Context& context, const LegacyProperties& description,
                               const TargetDescription& target) {
  using enum DeviceAttribute;
  const llvm::AMDGPU::IsaVersion version = llvm::AMDGPU::getIsaVersion(target.cpu);
  // The chip's name, read as a hexadecimal number.
  const std::uint32_t digits = version.Major / 10 * 0x1000 + version.Major % 10 * 0x100 +
                               version.Minor * 0x10 + version.Stepping;
  DeviceProperties properties;
  properties.is_gpu = true;
  properties.copies_between_peers = true;
  properties.takes_native_commands = true;
  properties.native_api = NativeApi::hip;
  properties.may_refuse_kernels = target.math_library.empty();
  // ROCm has no name for a card that its tables lack.
  properties.name = description.name[0] != 0 ? text_of(description.name) : "AMD " + target.cpu;
  properties.vendor = "AMD";
  properties.vendor_id = amd_vendor_id;
  properties.generation = {0, digits};
  properties.driver_version = "HIP " + context.hip.version();
  properties.platform_name = "Cliffless HIP";
  properties.compute_units = context.attribute(compute_units);
  properties.clock_mhz = context.attribute(clock_khz) / 1000;
  properties.memory_bytes = description.memory_bytes;
  properties.local_memory_bytes =
      std::min<std::uint64_t>(context.attribute(max_shared_bytes), most_local_bytes);
  properties.max_work_group_size = context.attribute(max_threads_per_block);
  properties.max_work_item_sizes = {context.attribute(max_block_x), context.attribute(max_block_y),
                                    context.attribute(max_block_z)};
  const unsigned widest = std::min(context.attribute(wavefront_size), 64U);
  for (unsigned size = 1; size <= widest; size *= 2) properties.sub_group_sizes.push_back(size);
  properties.has_dedicated_local_memory = true;
  return properties;
}

class HipDevice final : public gpu::GpuDevice {
public:
  HipDevice(const Driver& driver, DeviceHandle handle, const LegacyProperties& description,
            const std::string& ocml)
      : driver_(driver), context_(driver_, handle), target_(target_of(context_, description, ocml)),
        properties_(properties_of(context_, description, target_)),
        overlay_memory_(create_overlay_memory(context_)) {}

  const DeviceProperties& properties() const override { return properties_; }
  const TargetDescription& target() const override { return target_; }
  OverlayMemory* overlay_memory() override { return overlay_memory_.get(); }

  Hardware hardware() const override {
    using enum DeviceAttribute;
    Hardware own;
    own.pci_address = pci_address(context_.attribute(pci_domain), context_.attribute(pci_bus),
                                  context_.attribute(pci_slot), 0);
    own.device_id = pci_device_id_at(*own.pci_address);
    driver_.check(driver_.hipDeviceGetUuid(&own.uuid.emplace(), context_.device()));
    // The transfers in a cycle depend on the kind of memory, so these give no bandwidth.
    own.memory_clock_rate = context_.attribute(memory_clock_khz) / 1000;
    own.memory_bus_width = context_.attribute(memory_bus_bits);
    own.knows_available_bytes = true;
    return own;
  }

  std::string assemble(std::string code, const std::string& name) override {
    return link(code, gpu::symbol_for(name));
  }

  std::unique_ptr<Executable> load(const CompiledKernel& assembled,
                                   const std::string& name) override {
    const KernelMetadata metadata = metadata_of(assembled.code);
    const Context::Current current(context_);
    return std::make_unique<gpu::GpuExecutable>(context_, properties_, assembled.plan,
                                                gpu::KernelCode{keep(assembled.code), metadata.name,
                                                                amdgpu_abi::largest_grid,
                                                                metadata.has_output()},
                                                name);
  }

private:
  Context& context() override { return context_; }

  /// HIP does not copy a module's code object.
  const char* keep(const std::string& code) {
    const std::lock_guard lock(code_mutex_);
    return code_objects_.emplace_front(code).c_str();
  }

  const Driver driver_;
  Context context_;
  const TargetDescription target_;
  const DeviceProperties properties_;
  const std::unique_ptr<OverlayMemory> overlay_memory_;
  os::LeafMutex code_mutex_;
  std::forward_list<std::string> code_objects_;
};

} // namespace

Device& create_device(const Driver& driver, DeviceHandle handle, const std::string& ocml) {
  return *new HipDevice(driver, handle, describe(driver, handle), ocml);
}

} // namespace cliffless::hip
