// Keeps the hot fields of arrays of records in columns. docs/layout.md describes it.
//
// The rest of the runtime sees only the declared layout. For that it must pass every command
// through issue(), and tell of every other way to a buffer's memory. Everything is thread-safe.
#pragma once

#include "runtime/operation.hpp"

namespace cliffless::columns {

/// As put_in_stream(), and tells the lane of the ticket. Conversions may enter the lane first.
Ticket issue(Operation& operation, Lane& lane, Profile* profile);

/// Does what needs the dynamic loader's lock, if a conversion has asked. No lock may be held.
void before_submission();

/// Gives the host some memory of a buffer in its declared layout, for as long as it lives. The
/// commands that the host depends on must be done.
class HostVisit {
public:
  HostVisit(std::span<const std::byte> bytes, bool writes);
  HostVisit(const HostVisit&) = delete;
  ~HostVisit();

private:
  explicit HostVisit(std::span<const std::byte> written);

  const std::span<const std::byte> written_;
};

/// Memory of a buffer, which only commands and visits use until it is released.
void offer(const void* address, std::size_t bytes);

enum class Contents : bool { kept, discarded };
/// Ends the offer of some memory, and the columns of all that overlaps it. USM keeps its columns
/// unless the contents are discarded.
void release(const void* address, std::size_t bytes, Contents contents);

/// If not, the host can read the address with no effect on any layout.
bool may_have_columns(const void* address);

/// Frees all columns on a device. False if there were none.
bool make_room(Device& device);

/// Gives all memory its declared layout, for good. It waits for the commands that use columns.
void give_up(const std::string& reason);

/// Converts back what the host may borrow from a device after its driver has shut down.
void prepare_for_exit();

} // namespace cliffless::columns
