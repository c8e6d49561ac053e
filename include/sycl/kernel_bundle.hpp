// A bundle is a set of kernels, each a device image of its own, and the values of specialisation
// constants. Those kernels are compiled at launch, whatever states it has been through. It holds
// code only if it was made from a native program.
#pragma once

#include <sycl/kernel.hpp>
#include <sycl/specialization_constant.hpp>

CLIFFLESS_BEGIN_SYCL

template <bundle_state State>
class device_image : public detail::Handle<device_image<State>, kernel_id> {
public:
  device_image() = delete;

  bool has_kernel(const kernel_id& wanted) const noexcept { return wanted == this->state_; }
  bool has_kernel(const kernel_id& wanted, const device& target) const noexcept {
    return has_kernel(wanted) && is_compatible({wanted}, target);
  }

private:
  friend struct detail::Internals;

  device_image(detail::Internals, kernel_id state) : device_image::Handle(state) {}
};

namespace detail {

/// What all states have in common.
class CLIFFLESS_API AnyBundle {
public:
  bool empty() const noexcept;
  backend get_backend() const noexcept { return get_context().get_backend(); }
  context get_context() const noexcept;
  std::vector<device> get_devices() const noexcept;
  std::vector<kernel_id> get_kernel_ids() const;

  bool has_kernel(const kernel_id& wanted) const noexcept;
  bool has_kernel(const kernel_id& wanted, const device& target) const noexcept;
  template <typename KernelName> bool has_kernel() const noexcept {
    return has_kernel(get_kernel_id<KernelName>());
  }
  template <typename KernelName> bool has_kernel(const device& target) const noexcept {
    return has_kernel(get_kernel_id<KernelName>(), target);
  }

  bool contains_specialization_constants() const noexcept;
  bool native_specialization_constant() const noexcept {
    return contains_specialization_constants();
  }
  template <auto& Id> bool has_specialization_constant() const noexcept {
    return uses_constant(&Id);
  }
  template <auto& Id> ConstantType<Id> get_specialization_constant() const {
    return value_or_default<Id>(find_constant(&Id));
  }

protected:
  friend struct Internals;
  friend struct BundleHash;

  explicit AnyBundle(BundlePtr state) noexcept : state_(std::move(state)) {}

  /// By their contexts, devices and kernels.
  bool equals(const AnyBundle& other) const noexcept;
  kernel kernel_of(const kernel_id& wanted) const;
  /// An array of device_image<state>.
  const void* images(bundle_state state) const noexcept;
  std::size_t image_count() const noexcept;
  void set_constant(const void* id, cliffless::ConstantValue value);

private:
  std::size_t hash() const noexcept;
  bool uses_constant(const void* id) const noexcept;
  cliffless::ConstantValue find_constant(const void* id) const;

  BundlePtr state_;
};

struct BundleHash {
  std::size_t operator()(const AnyBundle& bundle) const noexcept { return bundle.hash(); }
};

// These throw errc::invalid if there are no devices, or one is not the context's.

CLIFFLESS_API std::vector<kernel_id> kernels_for(const context& owner,
                                                 const std::vector<device>& devices);
CLIFFLESS_API bool has_bundle(const context& owner, const std::vector<device>& devices,
                              const std::vector<kernel_id>& kernels);
CLIFFLESS_API BundlePtr make_bundle(const context& owner, const std::vector<device>& devices,
                                    const std::vector<kernel_id>& kernels);
CLIFFLESS_API BundlePtr join_bundles(const std::vector<BundlePtr>& bundles);

template <typename Selector, bundle_state State>
using IfImageSelector =
    std::enable_if_t<std::is_invocable_r_v<bool, Selector&, const device_image<State>&>, int>;

} // namespace detail

template <bundle_state State> class kernel_bundle : public detail::AnyBundle {
  template <bundle_state Own>
  using IfExecutable = std::enable_if_t<Own == bundle_state::executable, kernel>;

public:
  using device_image_iterator = const device_image<State>*;

  kernel_bundle() = delete;

  template <bundle_state Own = State> IfExecutable<Own> get_kernel(const kernel_id& wanted) const {
    return kernel_of(wanted);
  }
  template <typename KernelName, bundle_state Own = State> IfExecutable<Own> get_kernel() const {
    return kernel_of(get_kernel_id<KernelName>());
  }

  template <auto& Id, bundle_state Own = State>
  std::enable_if_t<Own == bundle_state::input>
  set_specialization_constant(detail::ConstantType<Id> value) {
    set_constant(&Id, detail::constant_value(value));
  }

  device_image_iterator begin() const { return static_cast<device_image_iterator>(images(State)); }
  device_image_iterator end() const { return begin() + image_count(); }

  friend bool operator==(const kernel_bundle& lhs, const kernel_bundle& rhs) noexcept {
    return lhs.equals(rhs);
  }
  friend bool operator!=(const kernel_bundle& lhs, const kernel_bundle& rhs) noexcept {
    return !(lhs == rhs);
  }

private:
  friend struct detail::Internals;

  kernel_bundle(detail::Internals, detail::BundlePtr state) : AnyBundle(std::move(state)) {}
};

template <bundle_state State>
kernel_bundle<State> get_kernel_bundle(const context& owner, const std::vector<device>& devices,
                                       const std::vector<kernel_id>& kernels) {
  return detail::Internals::wrap<kernel_bundle<State>>(
      detail::make_bundle(owner, devices, kernels));
}

template <bundle_state State>
kernel_bundle<State> get_kernel_bundle(const context& owner, const std::vector<device>& devices) {
  return get_kernel_bundle<State>(owner, devices, detail::kernels_for(owner, devices));
}

template <bundle_state State, typename Selector, detail::IfImageSelector<Selector, State> = 0>
kernel_bundle<State> get_kernel_bundle(const context& owner, const std::vector<device>& devices,
                                       Selector selector) {
  std::vector<kernel_id> chosen;
  for (const kernel_id& candidate : detail::kernels_for(owner, devices))
    if (selector(detail::Internals::wrap<device_image<State>>(candidate)))
      chosen.push_back(candidate);
  return get_kernel_bundle<State>(owner, devices, chosen);
}

template <bundle_state State, typename Selector, detail::IfImageSelector<Selector, State> = 0>
kernel_bundle<State> get_kernel_bundle(const context& owner, Selector selector) {
  return get_kernel_bundle<State>(owner, owner.get_devices(), std::move(selector));
}

template <bundle_state State>
bool has_kernel_bundle(const context& owner, const std::vector<device>& devices,
                       const std::vector<kernel_id>& kernels) {
  return detail::has_bundle(owner, devices, kernels);
}

template <bundle_state State>
bool has_kernel_bundle(const context& owner, const std::vector<device>& devices) {
  const std::vector<kernel_id> kernels = detail::kernels_for(owner, devices);
  return !kernels.empty() && has_kernel_bundle<State>(owner, devices, kernels);
}

/// The forms that leave the devices out, or name one kernel.
#define CLIFFLESS_BUNDLE_SHORTHANDS(function)                                                      \
  template <bundle_state State> auto function(const context& owner) {                              \
    return function<State>(owner, owner.get_devices());                                            \
  }                                                                                                \
  template <bundle_state State>                                                                    \
  auto function(const context& owner, const std::vector<kernel_id>& kernels) {                     \
    return function<State>(owner, owner.get_devices(), kernels);                                   \
  }                                                                                                \
  template <typename KernelName, bundle_state State>                                               \
  auto function(const context& owner, const std::vector<device>& devices) {                        \
    return function<State>(owner, devices, std::vector{get_kernel_id<KernelName>()});              \
  }                                                                                                \
  template <typename KernelName, bundle_state State> auto function(const context& owner) {         \
    return function<KernelName, State>(owner, owner.get_devices());                                \
  }
CLIFFLESS_BUNDLE_SHORTHANDS(get_kernel_bundle)
CLIFFLESS_BUNDLE_SHORTHANDS(has_kernel_bundle)
#undef CLIFFLESS_BUNDLE_SHORTHANDS

template <bundle_state State>
kernel_bundle<State> join(const std::vector<kernel_bundle<State>>& bundles) {
  std::vector<detail::BundlePtr> states;
  states.reserve(bundles.size());
  for (const kernel_bundle<State>& part : bundles) states.push_back(detail::Internals::state(part));
  return detail::Internals::wrap<kernel_bundle<State>>(detail::join_bundles(states));
}

CLIFFLESS_API kernel_bundle<bundle_state::object>
compile(const kernel_bundle<bundle_state::input>& bundle, const std::vector<device>& devices,
        const property_list& = {});
CLIFFLESS_API kernel_bundle<bundle_state::object>
compile(const kernel_bundle<bundle_state::input>& bundle, const property_list& = {});

CLIFFLESS_API kernel_bundle<bundle_state::executable>
link(const std::vector<kernel_bundle<bundle_state::object>>& bundles,
     const std::vector<device>& devices, const property_list& = {});
CLIFFLESS_API kernel_bundle<bundle_state::executable>
link(const std::vector<kernel_bundle<bundle_state::object>>& bundles, const property_list& = {});
CLIFFLESS_API kernel_bundle<bundle_state::executable>
link(const kernel_bundle<bundle_state::object>& bundle, const std::vector<device>& devices,
     const property_list& = {});
CLIFFLESS_API kernel_bundle<bundle_state::executable>
link(const kernel_bundle<bundle_state::object>& bundle, const property_list& = {});

CLIFFLESS_API kernel_bundle<bundle_state::executable>
build(const kernel_bundle<bundle_state::input>& bundle, const std::vector<device>& devices,
      const property_list& = {});
CLIFFLESS_API kernel_bundle<bundle_state::executable>
build(const kernel_bundle<bundle_state::input>& bundle, const property_list& = {});

CLIFFLESS_END_SYCL

template <sycl::bundle_state State>
struct std::hash<sycl::kernel_bundle<State>> : sycl::detail::BundleHash {};
template <sycl::bundle_state State>
struct std::hash<sycl::device_image<State>> : sycl::detail::HandleHash<sycl::device_image<State>> {
};
