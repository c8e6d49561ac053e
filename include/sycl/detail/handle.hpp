// What the classes with reference semantics share.
#pragma once

#include <sycl/detail/config.hpp>

#include <functional>
#include <utility>

CLIFFLESS_BEGIN_SYCL
namespace detail {

/// Lets the API's classes, and the runtime, reach what programs must not.
struct Internals {
  template <typename Object> static auto& state(Object& object) noexcept { return object.state_; }

  template <typename Object, typename State> static Object wrap(State&& state) {
    return Object(Internals{}, std::forward<State>(state));
  }
};

/// Two handles are equal if they point to the same state.
template <typename Derived, typename Pointer> class Handle {
public:
  friend bool operator==(const Derived& lhs, const Derived& rhs) noexcept {
    return lhs.state_ == rhs.state_;
  }
  friend bool operator!=(const Derived& lhs, const Derived& rhs) noexcept { return !(lhs == rhs); }

protected:
  friend struct Internals;

  explicit Handle(Pointer state) noexcept : state_(std::move(state)) {}

  Pointer state_;
};

template <typename Object> struct HandleHash {
  std::size_t operator()(const Object& object) const noexcept {
    const auto& state = Internals::state(object);
    return std::hash<std::decay_t<decltype(state)>>()(state);
  }
};

} // namespace detail
CLIFFLESS_END_SYCL
