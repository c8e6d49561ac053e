// The memory that commands use, by which the runtime tells that they are independent.
#pragma once

#include "devices/device.hpp"
#include "support/address_range.hpp"

#include <llvm/ADT/SmallVector.h>

namespace cliffless {

struct MemoryUse {
  bool conflicts_with(const MemoryUse& other) const {
    return (writes || other.writes) && bytes.overlaps(other.bytes);
  }

  AddressRange bytes;
  bool writes = false;
};

/// All that one command may read or write.
using Footprint = llvm::SmallVector<MemoryUse, 6>;

/// The footprints of the commands in one stream. It stays small by counting old ones as larger
/// than they are.
class PendingUses {
public:
  /// Also forgets the commands up to `done`. `identity` is as Launch::identity.
  void add(const Footprint& footprint, Ticket ticket, Ticket done, std::uint64_t identity = 0);
  /// As add(), if the last command that was added has this identity. Otherwise it returns false.
  bool repeat(std::uint64_t identity, Ticket ticket);
  /// The latest command that conflicts with one of these uses. Ticket{} if none does.
  Ticket last_conflict(std::span<const MemoryUse> uses) const;

private:
  static constexpr std::size_t most_entries = 64;

  struct Entry {
    MemoryUse use;
    Ticket ticket;
  };

  std::vector<Entry> entries_; ///< No two have the same use.
  std::uint64_t last_identity_ = 0;
  Ticket last_ticket_{}; ///< The greatest so far.
};

} // namespace cliffless
