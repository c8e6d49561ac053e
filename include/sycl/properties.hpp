// The properties that hold no value. The others are beside the class that they apply to.
#pragma once

#include <sycl/property_list.hpp>

CLIFFLESS_BEGIN_SYCL

namespace property {

struct no_init : detail::Property<detail::PropertyKey::no_init> {};

namespace buffer {
struct use_host_ptr : detail::Property<detail::PropertyKey::use_host_ptr> {};
} // namespace buffer

namespace queue {
struct in_order : detail::Property<detail::PropertyKey::in_order> {};
struct enable_profiling : detail::Property<detail::PropertyKey::enable_profiling> {};
} // namespace queue

namespace reduction {
struct initialize_to_identity : detail::Property<detail::PropertyKey::initialize_to_identity> {};
} // namespace reduction

} // namespace property

inline constexpr property::no_init no_init{};

CLIFFLESS_END_SYCL
