// Kernel ids, kernels and bundles.
#include "runtime/command_group.hpp"
#include "runtime/kernel_registry.hpp"
#include "runtime/launch_checks.hpp"

#include <sycl/handler.hpp>
#include <sycl/kernel_bundle.hpp>

#include <algorithm>

CLIFFLESS_BEGIN_SYCL

using detail::Internals;
using Executable = kernel_bundle<bundle_state::executable>;
using Image = device_image<bundle_state::executable>;
namespace specific = info::kernel_device_specific;

struct detail::Bundle {
  context owner;
  std::vector<device> devices;
  std::vector<Image> images;
};

namespace {

template <typename T> bool contains(const std::vector<T>& all, const T& one) {
  return std::ranges::find(all, one) != all.end();
}

template <typename T> void add_once(std::vector<T>& all, const T& one) {
  if (!contains(all, one)) all.push_back(one);
}

const cliffless::KernelImage& image_of(const kernel_id& id) { return Internals::state(id)->image; }

bool runs_on_any(const kernel_id& id, const std::vector<device>& devices) {
  return std::ranges::any_of(devices, [&](const device& one) { return is_compatible({id}, one); });
}

void check_devices(const context& owner, const std::vector<device>& devices) {
  if (devices.empty()) throw exception(errc::invalid, "a kernel bundle needs at least one device");
  for (const device& member : devices)
    Internals::state(owner)->check_member(*Internals::state(member));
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
    return cliffless::supports(Internals::state(target)->properties(), image_of(id));
  });
}

std::vector<kernel_id> detail::kernels_for(const context& owner,
                                           const std::vector<device>& devices) {
  check_devices(owner, devices);
  std::vector<kernel_id> ids = get_kernel_ids();
  std::erase_if(ids, [&](const kernel_id& id) { return !runs_on_any(id, devices); });
  return ids;
}

bool detail::has_bundle(bundle_state state, const context& owner,
                        const std::vector<device>& devices, const std::vector<kernel_id>& kernels) {
  check_devices(owner, devices);
  return state == bundle_state::executable &&
         std::ranges::all_of(kernels,
                             [&](const kernel_id& id) { return runs_on_any(id, devices); });
}

detail::BundlePtr detail::make_bundle(bundle_state state, const context& owner,
                                      const std::vector<device>& devices,
                                      const std::vector<kernel_id>& kernels) {
  if (!has_bundle(state, owner, devices, kernels))
    throw exception(errc::invalid,
                    state == bundle_state::executable
                        ? "a kernel of the bundle is compatible with none of its devices"
                        : "no device has an online compiler or linker");
  auto bundle = std::make_shared<Bundle>(owner);
  for (const device& member : devices) add_once(bundle->devices, member);
  for (const kernel_id& id : kernels) add_once(bundle->images, Internals::wrap<Image>(id));
  return bundle;
}

detail::BundlePtr detail::join_bundles(const std::vector<BundlePtr>& bundles) {
  if (bundles.empty()) throw exception(errc::invalid, "there are no kernel bundles to join");
  auto joined = std::make_shared<Bundle>(*bundles.front());
  for (const BundlePtr& part : bundles) {
    if (part->owner != joined->owner ||
        !std::ranges::is_permutation(part->devices, joined->devices))
      throw exception(errc::invalid, "the kernel bundles differ in their contexts or devices");
    for (const Image& image : part->images) add_once(joined->images, image);
  }
  return joined;
}

bool detail::AnyBundle::empty() const noexcept { return state_->images.empty(); }
context detail::AnyBundle::get_context() const noexcept { return state_->owner; }
std::vector<device> detail::AnyBundle::get_devices() const noexcept { return state_->devices; }
const std::vector<Image>& detail::AnyBundle::images() const { return state_->images; }

std::vector<kernel_id> detail::AnyBundle::get_kernel_ids() const {
  std::vector<kernel_id> ids;
  for (const Image& image : images()) ids.push_back(Internals::state(image));
  return ids;
}

bool detail::AnyBundle::has_kernel(const kernel_id& wanted) const noexcept {
  return contains(images(), Internals::wrap<Image>(wanted));
}

bool detail::AnyBundle::has_kernel(const kernel_id& wanted, const device& target) const noexcept {
  return has_kernel(wanted) && is_compatible({wanted}, target);
}

kernel detail::AnyBundle::kernel_of(const kernel_id& wanted) const {
  for (const Image& image : images())
    if (image.has_kernel(wanted))
      return Internals::wrap<kernel>(std::pair(state_, &Internals::state(image)));
  throw exception(errc::invalid, std::string("the bundle lacks the kernel ") + wanted.get_name());
}

void handler::use_kernel_bundle(const Executable& bundle) {
  if (Internals::state(Internals::state(bundle)->owner) != state_->queue().context)
    throw exception(errc::invalid, "the kernel bundle has another context than the queue");
  std::vector<const cliffless::KernelRecord*> records;
  for (const kernel_id& id : bundle.get_kernel_ids()) records.push_back(Internals::state(id));
  state_->bundle = std::move(records);
}

context kernel::get_context() const { return bundle_->owner; }
Executable kernel::get_kernel_bundle() const { return Internals::wrap<Executable>(bundle_); }

void kernel::check_compatible(const device& target) const {
  if (!is_compatible({*state_}, target))
    throw exception(errc::invalid, std::string("the kernel ") + state_->get_name() +
                                       " is not compatible with the device");
}

std::uint32_t kernel::query(info::kernel::num_args) const {
  throw exception(errc::invalid, "only a native or built-in kernel has a number of arguments");
}

/// Hints are not kept.
std::string kernel::query(info::kernel::attributes) const {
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

range<3> kernel::query(specific::compile_work_group_size, const device&) const {
  const auto& required = image_of(*state_).work_group_size;
  return {required[2], required[1], required[0]};
}

std::size_t kernel::query(specific::work_group_size, const device& target) const {
  const std::size_t required = query(specific::compile_work_group_size{}, target).size();
  return required != 0 ? required : target.get_info<info::device::max_work_group_size>();
}

std::size_t kernel::query(specific::preferred_work_group_size_multiple,
                          const device& target) const {
  return query(specific::max_sub_group_size{}, target);
}

/// It is a lower bound, and a variant may keep everything in registers.
std::size_t kernel::query(specific::private_mem_size, const device&) const { return 0; }

std::uint32_t kernel::query(specific::max_num_sub_groups, const device& target) const {
  const std::uint32_t size = query(specific::max_sub_group_size{}, target);
  return (query(specific::work_group_size{}, target) + size - 1) / size;
}

std::uint32_t kernel::query(specific::compile_num_sub_groups, const device&) const { return 0; }

std::uint32_t kernel::query(specific::max_sub_group_size, const device& target) const {
  const std::uint32_t required = query(specific::compile_sub_group_size{}, target);
  return required != 0 ? required
                       : std::ranges::max(target.get_info<info::device::sub_group_sizes>());
}

std::uint32_t kernel::query(specific::compile_sub_group_size, const device&) const {
  return image_of(*state_).sub_group_size;
}

CLIFFLESS_END_SYCL
