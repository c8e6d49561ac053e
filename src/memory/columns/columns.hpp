// Keeps the hot fields of arrays of records in columns.
//
// The rest of the runtime sees only the declared layout. For that it must pass every command
// through issue(), and report every other access to a buffer's memory. Everything is thread-safe.
#pragma once

#include "streams/operation.hpp"

namespace cliffless::columns {

/// As put_in_stream(), for memory in any layout. Conversions may enter the stream first.
Ticket issue(Operation& operation, PooledStream& stream, Profile* profile);

/// False if issue() is sure to convert nothing.
bool may_convert(Operation& operation);

/// Does what needs the dynamic loader's lock, if a conversion has asked. No lock may be held.
void before_submission();

/// Gives the host some memory of a buffer in its declared layout, for as long as it lives. The
/// commands that the host depends on must be done.
class HostAccessScope {
public:
  HostAccessScope(std::span<const std::byte> bytes, bool writes);
  HostAccessScope(const HostAccessScope&) = delete;
  ~HostAccessScope();

private:
  explicit HostAccessScope(std::span<const std::byte> written);

  const std::span<const std::byte> written_;
};

/// Memory of a buffer, which only commands and HostAccessScopes use until it is released.
void register_buffer(const void* address, std::size_t bytes);

enum class Contents : bool { kept, discarded };
/// Unregisters some memory, and ends the columns of all that overlaps it. USM keeps its columns
/// unless the contents are discarded.
void release(const void* address, std::size_t bytes, Contents contents);

/// Gives all memory its declared layout, for good. It waits for the commands that use columns.
void disable(const std::string& reason);

/// `handler` is called in a catch block, with a failure that no caller can be given.
void set_error_handler(void (*handler)());

/// Converts back what the host may still read from a device after its driver has shut down.
void prepare_for_exit();

} // namespace cliffless::columns
