// The information descriptors of devices.
#include "devices/device.hpp"
#include "devices/opencl/device.hpp"
#include "runtime/buffers/buffer.hpp"
#include "runtime/errors.hpp"
#include "runtime/platforms.hpp"

#include <sycl/kernel.hpp>

#include <algorithm>
#include <climits>

CLIFFLESS_BEGIN_SYCL

namespace {

using cliffless::Device;
namespace cl = cliffless::opencl;

std::uint32_t vector_width(const Device& device, std::uint32_t element_size) {
  if (element_size == 0) return 0; // The device lacks the type.
  const cliffless::TargetDescription& target = device.target();
  return target.model == cliffless::TargetDescription::Model::simd
             ? target.vector_bytes / element_size
             : 1;
}

std::vector<info::fp_config> floating_point(const Device& device, bool has_type = true) {
  if (!has_type) return {};
  using enum info::fp_config;
  std::vector features{denorm,        inf_nan,      round_to_nearest,
                       round_to_zero, round_to_inf, correctly_rounded_divide_sqrt};
  if (device.target().has_fma) features.push_back(info::fp_config::fma);
  return features;
}

std::vector<memory_order> memory_orders() {
  using enum memory_order;
  return {relaxed, acquire, release, acq_rel, seq_cst};
}

std::vector<memory_scope> memory_scopes() {
  return {memory_scope::work_item, memory_scope::sub_group, memory_scope::work_group,
          memory_scope::device, memory_scope::system};
}

std::vector<aspect> aspects_of(const device& owner) {
  std::vector aspects{
#define __SYCL_ASPECT(name, value) aspect::name,
#include <sycl/info/aspects.def>
  };
  std::erase_if(aspects, [&](aspect feature) { return !owner.has(feature); });
  return aspects;
}

[[noreturn]] void refuse(const char* reason) { throw exception(errc::invalid, reason); }

void expect_opencl(const device& asked, const std::string& question) {
  if (asked.get_backend() != backend::opencl)
    throw exception(errc::invalid, "only an OpenCL device answers " + question);
}

} // namespace

bool device::has(aspect feature) const { return cliffless::has_aspect(*state_, feature); }

// `own` is the device's properties.
#define CLIFFLESS_ANSWER(name, ...)                                                                \
  info::device::name::return_type device::query(info::device::name) const {                        \
    [[maybe_unused]] const cliffless::DeviceProperties& own = state_->properties();                \
    return __VA_ARGS__;                                                                            \
  }
#define CLIFFLESS_VECTOR_WIDTHS(type, size)                                                        \
  CLIFFLESS_ANSWER(preferred_vector_width_##type, vector_width(*state_, size))                     \
  CLIFFLESS_ANSWER(native_vector_width_##type, vector_width(*state_, size))

CLIFFLESS_ANSWER(device_type, own.is_gpu ? info::device_type::gpu : info::device_type::cpu)
CLIFFLESS_ANSWER(platform, get_platform())
CLIFFLESS_ANSWER(name, own.name)
CLIFFLESS_ANSWER(vendor, own.vendor)
CLIFFLESS_ANSWER(vendor_id, own.vendor_id)
CLIFFLESS_ANSWER(driver_version, own.driver_version)
CLIFFLESS_ANSWER(backend_version, CLIFFLESS_VERSION)
CLIFFLESS_ANSWER(aspects, aspects_of(*this))
CLIFFLESS_ANSWER(extensions, {})
CLIFFLESS_ANSWER(is_available, true)
CLIFFLESS_ANSWER(is_endian_little, true)
CLIFFLESS_ANSWER(is_compiler_available, has(aspect::online_compiler))
CLIFFLESS_ANSWER(is_linker_available, has(aspect::online_linker))
CLIFFLESS_ANSWER(queue_profiling, has(aspect::queue_profiling))
CLIFFLESS_ANSWER(profiling_timer_resolution, 1)
CLIFFLESS_ANSWER(built_in_kernels, {})
CLIFFLESS_ANSWER(built_in_kernel_ids, {})
CLIFFLESS_ANSWER(printf_buffer_size, 1 << 20)

CLIFFLESS_ANSWER(max_compute_units, own.compute_units)
CLIFFLESS_ANSWER(max_clock_frequency, own.clock_mhz)
CLIFFLESS_ANSWER(max_work_item_dimensions, 3)
CLIFFLESS_ANSWER(max_work_item_sizes<1>, {own.max_work_item_sizes[0]})
CLIFFLESS_ANSWER(max_work_item_sizes<2>, {own.max_work_item_sizes[1], own.max_work_item_sizes[0]})
CLIFFLESS_ANSWER(max_work_item_sizes<3>, {own.max_work_item_sizes[2], own.max_work_item_sizes[1],
                                          own.max_work_item_sizes[0]})
CLIFFLESS_ANSWER(max_work_group_size, own.max_work_group_size)
CLIFFLESS_ANSWER(max_num_sub_groups,
                 own.max_work_group_size / std::ranges::min(own.sub_group_sizes))
CLIFFLESS_ANSWER(sub_group_sizes, {own.sub_group_sizes.begin(), own.sub_group_sizes.end()})
CLIFFLESS_ANSWER(max_parameter_size, 4096)

CLIFFLESS_VECTOR_WIDTHS(char, 1)
CLIFFLESS_VECTOR_WIDTHS(short, 2)
CLIFFLESS_VECTOR_WIDTHS(int, 4)
CLIFFLESS_VECTOR_WIDTHS(long, 8)
CLIFFLESS_VECTOR_WIDTHS(long_long, 8)
CLIFFLESS_VECTOR_WIDTHS(half, state_->target().has_fp16 ? 2 : 0)
CLIFFLESS_VECTOR_WIDTHS(float, 4)
CLIFFLESS_VECTOR_WIDTHS(double, state_->target().has_fp64 ? 8 : 0)
CLIFFLESS_ANSWER(half_fp_config, floating_point(*state_, state_->target().has_fp16))
CLIFFLESS_ANSWER(single_fp_config, floating_point(*state_))
CLIFFLESS_ANSWER(double_fp_config, floating_point(*state_, state_->target().has_fp64))

CLIFFLESS_ANSWER(address_bits, 64)
CLIFFLESS_ANSWER(global_mem_size, own.memory_bytes)
CLIFFLESS_ANSWER(max_mem_alloc_size, std::min(own.memory_bytes, own.largest_allocation))
CLIFFLESS_ANSWER(mem_base_addr_align, CHAR_BIT* cliffless::sub_buffer_alignment)
CLIFFLESS_ANSWER(global_mem_cache_type, info::global_mem_cache_type::read_write)
CLIFFLESS_ANSWER(global_mem_cache_line_size, own.cache_line_bytes)
CLIFFLESS_ANSWER(global_mem_cache_size, state_->target().cache_bytes)
CLIFFLESS_ANSWER(max_constant_buffer_size, own.memory_bytes)
CLIFFLESS_ANSWER(max_constant_args, 64)
CLIFFLESS_ANSWER(local_mem_type, own.has_dedicated_local_memory ? info::local_mem_type::local
                                                                : info::local_mem_type::global)
CLIFFLESS_ANSWER(local_mem_size, own.local_memory_bytes)
CLIFFLESS_ANSWER(error_correction_support, false)
CLIFFLESS_ANSWER(host_unified_memory, own.shares_host_memory)
CLIFFLESS_ANSWER(atomic_memory_order_capabilities, memory_orders())
CLIFFLESS_ANSWER(atomic_fence_order_capabilities, memory_orders())
CLIFFLESS_ANSWER(atomic_memory_scope_capabilities, memory_scopes())
CLIFFLESS_ANSWER(atomic_fence_scope_capabilities, memory_scopes())

CLIFFLESS_ANSWER(image_support, has(aspect::image))
CLIFFLESS_ANSWER(max_read_image_args, 0)
CLIFFLESS_ANSWER(max_write_image_args, 0)
CLIFFLESS_ANSWER(image2d_max_width, 0)
CLIFFLESS_ANSWER(image2d_max_height, 0)
CLIFFLESS_ANSWER(image3d_max_width, 0)
CLIFFLESS_ANSWER(image3d_max_height, 0)
CLIFFLESS_ANSWER(image3d_max_depth, 0)
CLIFFLESS_ANSWER(image_max_buffer_size, 0)
CLIFFLESS_ANSWER(image_max_array_size, 0)
CLIFFLESS_ANSWER(max_samplers, 0)

CLIFFLESS_ANSWER(partition_max_sub_devices, 0)
CLIFFLESS_ANSWER(partition_properties, {})
CLIFFLESS_ANSWER(partition_affinity_domains, {})
CLIFFLESS_ANSWER(partition_type_property, info::partition_property::no_partition)
CLIFFLESS_ANSWER(partition_type_affinity_domain, info::partition_affinity_domain::not_applicable)
CLIFFLESS_ANSWER(reference_count, 1) // From SYCL 1.2.1, where only a sub-device has another.

device device::query(info::device::parent_device) const { refuse("the device is no sub-device"); }
bool device::query(info::device::preferred_interop_user_sync) const {
  expect_opencl(*this, "preferred_interop_user_sync");
  const cl::Context& own = cl::context_of(*state_);
  return cliffless::translated([&] {
    return own.api.clGetDeviceInfo.value<cl::Count>(own.device,
                                                    cl::DeviceInfo::preferred_interop_user_sync);
  });
}

std::string device::query(info::device::profile) const {
  expect_opencl(*this, "profile");
  return "FULL_PROFILE";
}

std::vector<info::execution_capability> device::query(info::device::execution_capabilities) const {
  expect_opencl(*this, "execution_capabilities");
  return {info::execution_capability::exec_kernel};
}

std::string device::query(info::device::version) const {
  if (get_backend() != backend::opencl) return state_->target().cpu;
  const cl::Context& own = cl::context_of(*state_);
  return cliffless::translated(
      [&] { return own.api.clGetDeviceInfo.text(own.device, cl::DeviceInfo::version); });
}

CLIFFLESS_END_SYCL
