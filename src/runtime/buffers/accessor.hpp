// The runtime's side of accessors.
#pragma once

#include "runtime/buffers/buffer.hpp"
#include "runtime/buffers/host_access.hpp"

namespace cliffless {

struct AccessorState : Binding {
  AccessorState(const std::shared_ptr<Buffer>& buffer, const AccessRequest& request,
                sycl::property_list properties);
  ~AccessorState();

  /// Gives it an address by which has_unbound_placeholder() finds it.
  void make_placeholder();

  /// Not owned, or a host task that captured the accessor would put off the write-back.
  const std::weak_ptr<Buffer> buffer;
  const AccessRequest request;
  const sycl::property_list properties;
  const bool discards;
  std::atomic<std::size_t> references = 1;
  void* address = nullptr; ///< What the accessor's copies hold.
  bool is_placeholder = false;

  // A host accessor does own its buffer, whose destructor would wait for it for ever.
  std::shared_ptr<Buffer> held_buffer;
  std::optional<HostAccess> host_access;
};

struct ReleaseBinding {
  void operator()(Binding* binding) const { release(*binding); }
};

/// One reference.
using AccessorPtr = std::unique_ptr<AccessorState, ReleaseBinding>;

AccessorPtr share(Binding& binding);

/// Gives every copy of an accessor in a closure a new address, if it holds `from`.
void move_accessor(std::span<std::byte> closure, const AccessorState& accessor, const void* from,
                   void* to);
bool has_unbound_placeholder(std::span<const std::byte> closure);

/// An identity for a local accessor, by which has_local_accessor() finds it.
std::uint64_t new_local_identity();
bool has_local_accessor(std::span<const std::byte> closure);

} // namespace cliffless
