// Kernel ids, and the information descriptors of kernels.
#include "runtime/api/bundle.hpp"
#include "runtime/api/interop.hpp"
#include "runtime/kernel_registry.hpp"
#include "runtime/submission/launch_checks.hpp"

#include <sycl/kernel.hpp>

#include <algorithm>

CLIFFLESS_BEGIN_SYCL

using detail::Internals;
namespace cl = cliffless::opencl;
namespace specific = info::kernel_device_specific;

namespace {

const cliffless::KernelImage& image_of(const kernel_id& id) { return Internals::state(id)->image; }

template <typename T>
T ask(cl::KernelHandle native, const device& target, cl::KernelInfo question) {
  return cliffless::translated([&] {
    return cl::loader().clGetKernelWorkGroupInfo.value<T>(
        native, cl::native_devices({target}).front(), question);
  });
}

std::uint32_t ask(cl::KernelHandle native, const device& target, cl::SubGroupInfo question) {
  const auto group = ask<std::size_t>(native, target, cl::KernelInfo::work_group_size);
  return cliffless::translated([&] {
    return cl::loader().clGetKernelSubGroupInfo.value<std::size_t>(
        native, cl::native_devices({target}).front(), question, sizeof group, &group);
  });
}

} // namespace

const char* kernel_id::get_name() const noexcept { return state_->description.c_str(); }

kernel_id detail::find_kernel(const void* name) {
  for (const cliffless::KernelRecord* record : cliffless::registered_kernels())
    if (record->name == name) return Internals::wrap<kernel_id>(record);
  throw exception(errc::invalid, "the type is the name of no kernel in the program");
}

std::vector<kernel_id> get_kernel_ids() {
  std::vector<kernel_id> ids;
  for (const cliffless::KernelRecord* record : cliffless::registered_kernels())
    ids.push_back(Internals::wrap<kernel_id>(record));
  return ids;
}

bool is_compatible(const std::vector<kernel_id>& kernels, const device& target) {
  return std::ranges::all_of(kernels, [&](const kernel_id& id) {
    return cliffless::supports(*Internals::state(target), image_of(id));
  });
}

void kernel::check_compatible(const device& target) const {
  if (cl::native_kernel(*this))
    return Internals::state(bundle_->owner)->check_member(*Internals::state(target));
  if (!is_compatible({*state_}, target))
    throw exception(errc::invalid, std::string("the kernel ") + state_->get_name() +
                                       " is not compatible with the device");
}

std::uint32_t kernel::query(info::kernel::num_args) const {
  if (cl::KernelHandle native = cl::native_kernel(*this))
    return cliffless::translated([&] {
      return cl::loader().clGetKernelInfo.value<cl::Count>(native, cl::KernelObjectInfo::num_args);
    });
  throw exception(errc::invalid, "only a native or built-in kernel has a number of arguments");
}

/// Hints are not kept.
std::string kernel::query(info::kernel::attributes) const {
  if (cl::KernelHandle native = cl::native_kernel(*this))
    return cliffless::translated([&] {
      return cl::loader().clGetKernelInfo.text(native, cl::KernelObjectInfo::attributes);
    });
  using std::to_string;
  const cliffless::KernelImage& image = image_of(*state_);
  std::string text;
  if (const auto& [x, y, z] = image.work_group_size; x != 0)
    text = "reqd_work_group_size(" + to_string(z) + "," + to_string(y) + "," + to_string(x) + ") ";
  if (image.sub_group_size != 0)
    text += "reqd_sub_group_size(" + to_string(image.sub_group_size) + ") ";
  if (!text.empty()) text.pop_back();
  return text;
}

range<3> kernel::query(specific::global_work_size, const device&) const {
  throw exception(errc::invalid,
                  "only a custom device or a built-in kernel has a global work size");
}

range<3> kernel::query(specific::compile_work_group_size, const device& target) const {
  if (cl::KernelHandle native = cl::native_kernel(*this)) {
    const auto [x, y, z] =
        ask<std::array<std::size_t, 3>>(native, target, cl::KernelInfo::compile_work_group_size);
    return {z, y, x};
  }
  const auto& required = image_of(*state_).work_group_size;
  return {required[2], required[1], required[0]};
}

std::size_t kernel::query(specific::work_group_size, const device& target) const {
  if (cl::KernelHandle native = cl::native_kernel(*this))
    return ask<std::size_t>(native, target, cl::KernelInfo::work_group_size);
  const std::size_t required = query(specific::compile_work_group_size{}, target).size();
  return required != 0 ? required : target.get_info<info::device::max_work_group_size>();
}

std::size_t kernel::query(specific::preferred_work_group_size_multiple,
                          const device& target) const {
  if (cl::KernelHandle native = cl::native_kernel(*this))
    return ask<std::size_t>(native, target, cl::KernelInfo::preferred_work_group_size_multiple);
  return query(specific::max_sub_group_size{}, target);
}

/// It is a lower bound, and a variant may keep everything in registers.
std::size_t kernel::query(specific::private_mem_size, const device& target) const {
  cl::KernelHandle native = cl::native_kernel(*this);
  return native ? ask<std::uint64_t>(native, target, cl::KernelInfo::private_mem_size) : 0;
}

std::uint32_t kernel::query(specific::max_num_sub_groups, const device& target) const {
  const std::uint32_t size = query(specific::max_sub_group_size{}, target);
  return (query(specific::work_group_size{}, target) + size - 1) / size;
}

std::uint32_t kernel::query(specific::compile_num_sub_groups, const device&) const { return 0; }

std::uint32_t kernel::query(specific::max_sub_group_size, const device& target) const {
  if (cl::KernelHandle native = cl::native_kernel(*this))
    return ask(native, target, cl::SubGroupInfo::max_size_for_ndrange);
  const std::uint32_t required = query(specific::compile_sub_group_size{}, target);
  return required != 0 ? required
                       : detail::Internals::state(target)->properties().default_sub_group_size;
}

std::uint32_t kernel::query(specific::compile_sub_group_size, const device& target) const {
  if (cl::KernelHandle native = cl::native_kernel(*this))
    return ask(native, target, cl::SubGroupInfo::compile_size_intel);
  return image_of(*state_).sub_group_size;
}

CLIFFLESS_END_SYCL
