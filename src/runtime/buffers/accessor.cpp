#include "runtime/buffers/accessor.hpp"

#include "support/thread_sanitizer.hpp"

#include <sycl/exception.hpp>
#include <sycl/properties.hpp>

namespace cliffless {
namespace {

// Arbitrary marks, by which accessors are distinguished from a closure's other bytes. A
// placeholder's address is its binding's, XOR its mark. A local accessor's identity has its mark
// above a serial number.
constexpr std::uintptr_t placeholder_mark = 0xa5c3'9e17'4b6d'0000;
constexpr std::uint64_t local_mark = 0xd6e8'fe00'0000'0000, local_serial_mask = 0xff'ffff'ffff;

constinit std::atomic<std::size_t> live_placeholders = 0;

/// The offset of the first T that matches, from `offset` on, or the closure's size.
template <typename T, typename Match>
std::size_t find_in(std::span<const std::byte> closure, std::size_t offset, Match matches) {
  for (; offset + sizeof(T) <= closure.size(); offset += alignof(T)) {
    T candidate;
    std::memcpy(&candidate, &closure[offset], sizeof candidate);
    if (matches(candidate)) return offset;
  }
  return closure.size();
}

void* unbound_address(const Binding* binding) {
  return reinterpret_cast<void*>(reinterpret_cast<std::uintptr_t>(binding) ^ placeholder_mark);
}

} // namespace

AccessorState::AccessorState(const std::shared_ptr<Buffer>& buffer, const AccessRequest& request,
                             sycl::property_list given)
    : buffer(buffer), request(request), properties(std::move(given)),
      discards(request.whole &&
               (request.discards || properties.has_property<sycl::property::no_init>())) {
  if (!request.writes && properties.has_property<sycl::property::no_init>())
    throw sycl::exception(sycl::errc::invalid,
                          "an accessor that only reads cannot have the no_init property");
}

AccessorState::~AccessorState() {
  if (is_placeholder) --live_placeholders;
}

void AccessorState::make_placeholder() {
  address = unbound_address(this);
  is_placeholder = true;
  ++live_placeholders;
}

void retain(Binding& binding) noexcept {
  static_cast<AccessorState&>(binding).references.fetch_add(1, std::memory_order_relaxed);
}

void release(Binding& binding) noexcept {
  const tsan::IgnoreAccesses ignored;
  auto& accessor = static_cast<AccessorState&>(binding);
  if (accessor.references.fetch_sub(1, std::memory_order_acq_rel) == 1) delete &accessor;
}

AccessorPtr share(Binding& binding) {
  retain(binding);
  return AccessorPtr(static_cast<AccessorState*>(&binding));
}

bool is_placeholder(const Binding* binding) noexcept {
  return binding && static_cast<const AccessorState*>(binding)->is_placeholder;
}

const sycl::property_list& properties_of(const Binding* binding) noexcept {
  static const sycl::property_list none;
  return binding ? static_cast<const AccessorState*>(binding)->properties : none;
}

void move_accessor(std::span<std::byte> closure, const AccessorState& accessor, const void* from,
                   void* to) {
  const auto is_copy = [&](const BoundAddress& bound) {
    return bound.binding == &accessor && bound.address == from;
  };
  for (std::size_t offset = 0;
       (offset = find_in<BoundAddress>(closure, offset, is_copy)) < closure.size();
       offset += sizeof(BoundAddress))
    std::memcpy(&closure[offset + offsetof(BoundAddress, address)], static_cast<const void*>(&to),
                sizeof to);
}

bool has_unbound_placeholder(std::span<const std::byte> closure) {
  const auto is_unbound = [](const BoundAddress& bound) {
    return bound.address == unbound_address(bound.binding);
  };
  return live_placeholders.load(std::memory_order_relaxed) > 0 &&
         find_in<BoundAddress>(closure, 0, is_unbound) < closure.size();
}

std::uint64_t new_local_identity() {
  static constinit std::atomic<std::uint64_t> count = 0;
  return local_mark | (++count & local_serial_mask);
}

bool has_local_accessor(std::span<const std::byte> closure) {
  const auto is_marked = [](std::uint64_t word) {
    return (word & ~local_serial_mask) == local_mark;
  };
  return find_in<std::uint64_t>(closure, 0, is_marked) < closure.size();
}

} // namespace cliffless
