#include "runtime/api/bundle.hpp"
#include "runtime/api/interop.hpp"

#include <sycl/handler.hpp>

#include <algorithm>

CLIFFLESS_BEGIN_SYCL

using detail::BundlePtr;
using detail::Internals;
using Input = kernel_bundle<bundle_state::input>;
using Object = kernel_bundle<bundle_state::object>;
using Executable = kernel_bundle<bundle_state::executable>;
namespace cl = cliffless::opencl;

namespace {

template <typename T> bool contains(const std::vector<T>& all, const T& one) {
  return std::ranges::find(all, one) != all.end();
}

template <typename T> std::vector<T> without_repeats(const std::vector<T>& all) {
  std::vector<T> unique;
  for (const T& one : all)
    if (!contains(unique, one)) unique.push_back(one);
  return unique;
}

template <bundle_state State> auto images_of(const std::vector<kernel_id>& kernels) {
  detail::Bundle::Images<State> images;
  for (const kernel_id& id : kernels) images.push_back(Internals::wrap<device_image<State>>(id));
  return images;
}

} // namespace

detail::Bundle::Bundle(context owner, const std::vector<device>& devices,
                       const std::vector<kernel_id>& members, cliffless::ConstantValues constants)
    : owner(std::move(owner)), devices(without_repeats(devices)), kernels(without_repeats(members)),
      inputs(images_of<bundle_state::input>(kernels)),
      objects(images_of<bundle_state::object>(kernels)),
      executables(images_of<bundle_state::executable>(kernels)), constants_(std::move(constants)) {}

namespace {

bool runs_on_any(const kernel_id& id, const std::vector<device>& devices) {
  return std::ranges::any_of(devices, [&](const device& one) { return is_compatible({id}, one); });
}

void check_devices(const context& owner, const std::vector<device>& devices) {
  if (devices.empty()) throw exception(errc::invalid, "a kernel bundle needs at least one device");
  for (const device& member : devices)
    Internals::state(owner)->check_member(*Internals::state(member));
}

/// The kernels of `parts` that can run on some of `devices`, which each part must have. Where two
/// parts set a constant, the first counts.
BundlePtr combine(const std::vector<BundlePtr>& parts, const std::vector<device>& devices) {
  if (parts.empty()) throw exception(errc::invalid, "there are no kernel bundles to link");
  const context& owner = parts.front()->owner;
  check_devices(owner, devices);
  std::vector<kernel_id> kernels;
  std::vector<cl::Ref<_cl_program>> programs;
  cliffless::ConstantValues constants;
  for (const BundlePtr& part : parts) {
    if (part->owner != owner)
      throw exception(errc::invalid, "the kernel bundles differ in their contexts");
    for (const device& member : devices)
      if (!contains(part->devices, member))
        throw exception(errc::invalid,
                        "the kernel bundle is not for " + member.get_info<info::device::name>());
    std::ranges::copy_if(part->kernels, std::back_inserter(kernels),
                         [&](const kernel_id& id) { return runs_on_any(id, devices); });
    std::ranges::copy(part->opencl_programs, std::back_inserter(programs));
    constants.merge(part->constants());
  }
  auto whole = std::make_shared<detail::Bundle>(owner, devices, kernels, std::move(constants));
  whole->opencl_programs = without_repeats(programs);
  return whole;
}

} // namespace

std::vector<kernel_id> detail::kernels_for(const context& owner,
                                           const std::vector<device>& devices) {
  check_devices(owner, devices);
  std::vector<kernel_id> ids = get_kernel_ids();
  std::erase_if(ids, [&](const kernel_id& id) { return !runs_on_any(id, devices); });
  return ids;
}

bool detail::has_bundle(const context& owner, const std::vector<device>& devices,
                        const std::vector<kernel_id>& kernels) {
  check_devices(owner, devices);
  return std::ranges::all_of(kernels,
                             [&](const kernel_id& id) { return runs_on_any(id, devices); });
}

BundlePtr detail::make_bundle(const context& owner, const std::vector<device>& devices,
                              const std::vector<kernel_id>& kernels) {
  if (!has_bundle(owner, devices, kernels))
    throw exception(errc::invalid, "a kernel of the bundle is compatible with none of its devices");
  return std::make_shared<Bundle>(owner, devices, kernels);
}

BundlePtr detail::join_bundles(const std::vector<BundlePtr>& bundles) {
  if (bundles.empty()) {
    const context any;
    return make_bundle(any, any.get_devices(), {});
  }
  // Each must then have the devices of all.
  std::vector<device> devices;
  for (const BundlePtr& part : bundles)
    devices.insert(devices.end(), part->devices.begin(), part->devices.end());
  return combine(bundles, devices);
}

Object compile(const Input& bundle, const std::vector<device>& devices, const property_list&) {
  const BundlePtr result = combine({Internals::state(bundle)}, devices);
  for (const cl::Ref<_cl_program>& program : result->opencl_programs)
    cliffless::translated([&] { cl::compile_program(program.get(), cl::native_devices(devices)); });
  return Internals::wrap<Object>(result);
}

Object compile(const Input& bundle, const property_list&) {
  return compile(bundle, bundle.get_devices());
}

Executable link(const std::vector<Object>& bundles, const std::vector<device>& devices,
                const property_list&) {
  std::vector<BundlePtr> parts(bundles.size());
  std::ranges::transform(bundles, parts.begin(), Internals::state<const Object>);
  const BundlePtr result = combine(parts, devices);
  if (auto& programs = result->opencl_programs; !programs.empty())
    programs = {cliffless::translated(
        [&] { return cl::link_programs(programs, cl::native_devices(devices)); })};
  return Internals::wrap<Executable>(result);
}

Executable link(const std::vector<Object>& bundles, const property_list&) {
  std::vector<device> common = bundles.empty() ? std::vector<device>() : bundles[0].get_devices();
  for (const Object& part : bundles)
    std::erase_if(common, [&](const device& one) { return !contains(part.get_devices(), one); });
  return link(bundles, common);
}

Executable link(const Object& bundle, const std::vector<device>& devices, const property_list&) {
  return link(std::vector{bundle}, devices);
}

Executable link(const Object& bundle, const property_list&) { return link(std::vector{bundle}); }

Executable build(const Input& bundle, const std::vector<device>& devices, const property_list&) {
  return link(compile(bundle, devices));
}

Executable build(const Input& bundle, const property_list&) { return link(compile(bundle)); }

bool detail::AnyBundle::empty() const noexcept {
  return state_->kernels.empty() && state_->opencl_programs.empty();
}
context detail::AnyBundle::get_context() const noexcept { return state_->owner; }
std::vector<device> detail::AnyBundle::get_devices() const noexcept { return state_->devices; }
std::vector<kernel_id> detail::AnyBundle::get_kernel_ids() const { return state_->kernels; }

std::size_t detail::AnyBundle::image_count() const noexcept { return state_->kernels.size(); }

const void* detail::AnyBundle::images(bundle_state state) const noexcept {
  if (state == bundle_state::input) return state_->inputs.data();
  if (state == bundle_state::object) return state_->objects.data();
  return state_->executables.data();
}

bool detail::AnyBundle::has_kernel(const kernel_id& wanted) const noexcept {
  return contains(state_->kernels, wanted);
}

bool detail::AnyBundle::has_kernel(const kernel_id& wanted, const device& target) const noexcept {
  return has_kernel(wanted) && is_compatible({wanted}, target);
}

kernel detail::AnyBundle::kernel_of(const kernel_id& wanted) const {
  const auto found = std::ranges::find(state_->kernels, wanted);
  if (found == state_->kernels.end())
    throw exception(errc::invalid, std::string("the bundle lacks the kernel ") + wanted.get_name());
  return Internals::wrap<kernel>(std::pair(state_, &*found));
}

bool detail::AnyBundle::equals(const AnyBundle& other) const noexcept {
  return state_->owner == other.state_->owner &&
         std::ranges::is_permutation(state_->devices, other.state_->devices) &&
         std::ranges::is_permutation(state_->kernels, other.state_->kernels) &&
         std::ranges::is_permutation(state_->opencl_programs, other.state_->opencl_programs);
}

std::size_t detail::AnyBundle::hash() const noexcept {
  std::size_t sum = std::hash<context>()(state_->owner);
  for (const kernel_id& id : state_->kernels) sum += std::hash<kernel_id>()(id);
  return sum;
}

bool detail::AnyBundle::contains_specialization_constants() const noexcept {
  return std::ranges::any_of(state_->kernels, [](const kernel_id& member) {
    return !Internals::state(member)->constants.empty();
  });
}

bool detail::AnyBundle::uses_constant(const void* id) const noexcept {
  return std::ranges::any_of(state_->kernels, [&](const kernel_id& member) {
    return contains(Internals::state(member)->constants, id);
  });
}

void detail::AnyBundle::set_constant(const void* id, cliffless::ConstantValue value) {
  state_->set_constant(id, std::move(value));
}

cliffless::ConstantValue detail::AnyBundle::find_constant(const void* id) const {
  return value_of(state_->constants(), id);
}

void handler::use_kernel_bundle(const Executable& bundle) {
  const detail::Bundle& chosen = *Internals::state(bundle);
  if (Internals::state(chosen.owner) != state_->queue().context)
    throw exception(errc::invalid, "the kernel bundle has another context than the queue");
  if (!state_->bundle && !state_->constants.empty())
    throw exception(errc::invalid, "a command group that has set a specialization constant cannot "
                                   "use a kernel bundle");
  state_->bundle.emplace();
  for (const kernel_id& id : chosen.kernels) state_->bundle->push_back(Internals::state(id));
  state_->constants = chosen.constants();
}

context kernel::get_context() const { return bundle_->owner; }
Executable kernel::get_kernel_bundle() const { return Internals::wrap<Executable>(bundle_); }

CLIFFLESS_END_SYCL
