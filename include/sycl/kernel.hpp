#pragma once

#include <cliffless/kernel_registry.hpp>
#include <sycl/context.hpp>

#define CLIFFLESS_KERNEL_INFO(X)                                                                   \
  X(num_args, std::uint32_t)                                                                       \
  X(attributes, std::string)

#define CLIFFLESS_KERNEL_DEVICE_INFO(X)                                                            \
  X(global_work_size, range<3>)                                                                    \
  X(work_group_size, std::size_t)                                                                  \
  X(compile_work_group_size, range<3>)                                                             \
  X(preferred_work_group_size_multiple, std::size_t)                                               \
  X(private_mem_size, std::size_t)                                                                 \
  X(max_num_sub_groups, std::uint32_t)                                                             \
  X(compile_num_sub_groups, std::uint32_t)                                                         \
  X(max_sub_group_size, std::uint32_t)                                                             \
  X(compile_sub_group_size, std::uint32_t)

CLIFFLESS_BEGIN_SYCL

#define CLIFFLESS_DESCRIPTOR(name, Result)                                                         \
  struct name {                                                                                    \
    using return_type = Result;                                                                    \
  };
namespace info::kernel {
CLIFFLESS_KERNEL_INFO(CLIFFLESS_DESCRIPTOR)
} // namespace info::kernel
namespace info::kernel_device_specific {
CLIFFLESS_KERNEL_DEVICE_INFO(CLIFFLESS_DESCRIPTOR)
} // namespace info::kernel_device_specific
#undef CLIFFLESS_DESCRIPTOR

enum class bundle_state { input, object, executable };
template <bundle_state State> class kernel_bundle;

class CLIFFLESS_API kernel_id : public detail::Handle<kernel_id, const cliffless::KernelRecord*> {
public:
  kernel_id() = delete;

  /// The kernel's source line.
  const char* get_name() const noexcept;

private:
  friend struct detail::Internals;

  kernel_id(detail::Internals, const cliffless::KernelRecord* state) : Handle(state) {}
};

namespace detail {

struct Bundle;
using BundlePtr = std::shared_ptr<Bundle>;

CLIFFLESS_API kernel_id find_kernel(const void* name);

} // namespace detail

template <typename KernelName> kernel_id get_kernel_id() {
  return detail::find_kernel(&cliffless::kernel_name_tag<KernelName>);
}
CLIFFLESS_API std::vector<kernel_id> get_kernel_ids();

CLIFFLESS_API bool is_compatible(const std::vector<kernel_id>& kernels, const device& target);
template <typename KernelName> bool is_compatible(const device& target) {
  return is_compatible({get_kernel_id<KernelName>()}, target);
}

/// Its state is its entry in its bundle.
class CLIFFLESS_API kernel : public detail::Handle<kernel, const kernel_id*>,
                             public detail::BackendInfo {
public:
  kernel() = delete;

  backend get_backend() const noexcept { return get_context().get_backend(); }
  context get_context() const;
  kernel_bundle<bundle_state::executable> get_kernel_bundle() const;

  template <typename Param> typename Param::return_type get_info() const { return query(Param{}); }
  template <typename Param> typename Param::return_type get_info(const device& target) const {
    check_compatible(target);
    return query(Param{}, target);
  }

private:
  friend struct detail::Internals;

  kernel(detail::Internals, std::pair<detail::BundlePtr, const kernel_id*> entry)
      : Handle(entry.second), bundle_(std::move(entry.first)) {}

  void check_compatible(const device& target) const;

#define CLIFFLESS_QUERY(name, Result) Result query(info::kernel::name) const;
  CLIFFLESS_KERNEL_INFO(CLIFFLESS_QUERY)
#undef CLIFFLESS_QUERY
#define CLIFFLESS_QUERY(name, Result)                                                              \
  Result query(info::kernel_device_specific::name, const device& target) const;
  CLIFFLESS_KERNEL_DEVICE_INFO(CLIFFLESS_QUERY)
#undef CLIFFLESS_QUERY

  detail::BundlePtr bundle_;
};

CLIFFLESS_END_SYCL

template <> struct std::hash<sycl::kernel_id> : sycl::detail::HandleHash<sycl::kernel_id> {};
template <> struct std::hash<sycl::kernel> : sycl::detail::HandleHash<sycl::kernel> {};
