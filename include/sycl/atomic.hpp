// The atomic class of SYCL 1.2.1.
#pragma once

#include <sycl/atomic_ref.hpp>
#include <sycl/multi_ptr.hpp>

CLIFFLESS_BEGIN_SYCL

// clang-format off
#define CLIFFLESS_FOR_EACH_UPDATE(X)                                                               \
  X(exchange) X(fetch_add) X(fetch_sub) X(fetch_and) X(fetch_or) X(fetch_xor)                      \
  X(fetch_min) X(fetch_max)
// clang-format on

template <typename T, access::address_space AddressSpace = access::address_space::global_space>
class atomic {
public:
  using value_type = T;

  template <typename PointerT, access::decorated IsDecorated>
  atomic(multi_ptr<PointerT, AddressSpace, IsDecorated> object) noexcept
      : object_(reinterpret_cast<T*>(object.get())) {
    static_assert(sizeof(PointerT) == sizeof(T), "an atomic must be as large as its object");
  }

  void store(T operand, memory_order order = memory_order::relaxed) const noexcept {
    reference().store(operand, order);
  }
  T load(memory_order order = memory_order::relaxed) const noexcept {
    return reference().load(order);
  }

  bool compare_exchange_strong(T& expected, T desired, memory_order success = memory_order::relaxed,
                               memory_order failure = memory_order::relaxed) const noexcept {
    return reference().compare_exchange_strong(expected, desired, success, failure);
  }

#define CLIFFLESS_UPDATE(name)                                                                     \
  T name(T operand, memory_order order = memory_order::relaxed) const noexcept {                   \
    return reference().name(operand, order);                                                       \
  }
  CLIFFLESS_FOR_EACH_UPDATE(CLIFFLESS_UPDATE)
#undef CLIFFLESS_UPDATE

private:
  auto reference() const noexcept {
    constexpr auto scope =
        AddressSpace == addrspace_local ? memory_scope::work_group : memory_scope::device;
    return atomic_ref<T, memory_order::relaxed, scope, AddressSpace>(*object_);
  }

  T* object_;
};

template <typename T, access::address_space Space>
void atomic_store(atomic<T, Space> object, typename atomic<T, Space>::value_type operand,
                  memory_order order = memory_order::relaxed) noexcept {
  object.store(operand, order);
}

template <typename T, access::address_space Space>
T atomic_load(atomic<T, Space> object, memory_order order = memory_order::relaxed) noexcept {
  return object.load(order);
}

template <typename T, access::address_space Space>
bool atomic_compare_exchange_strong(atomic<T, Space> object, T& expected,
                                    typename atomic<T, Space>::value_type desired,
                                    memory_order success = memory_order::relaxed,
                                    memory_order failure = memory_order::relaxed) noexcept {
  return object.compare_exchange_strong(expected, desired, success, failure);
}

#define CLIFFLESS_UPDATE(name)                                                                     \
  template <typename T, access::address_space Space>                                               \
  T atomic_##name(atomic<T, Space> object, typename atomic<T, Space>::value_type operand,          \
                  memory_order order = memory_order::relaxed) noexcept {                           \
    return object.name(operand, order);                                                            \
  }
CLIFFLESS_FOR_EACH_UPDATE(CLIFFLESS_UPDATE)
#undef CLIFFLESS_UPDATE
#undef CLIFFLESS_FOR_EACH_UPDATE

CLIFFLESS_END_SYCL
