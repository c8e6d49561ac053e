#pragma once

#include "memory/columns/columns.hpp"
#include "runtime/buffers/storage.hpp"

namespace cliffless {

/// Gives the host a part of a buffer for as long as it lives. The constructor waits for the data.
class HostAccess {
public:
  /// Chooses the replica, unless `use` names one.
  HostAccess(Storage& storage, BufferUse use);
  HostAccess(const HostAccess&) = delete;
  HostAccess& operator=(const HostAccess&) = delete;
  ~HostAccess();

  std::byte* address() const { return address_; }

private:
  std::byte* address_;
  EventPtr event_;
  std::optional<columns::HostAccessScope> declared_layout_;
  /// Earlier accesses by the same thread. To wait for those would be to wait for ever.
  EventList overlapped_;
};

} // namespace cliffless
