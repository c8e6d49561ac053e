// The state of the process that decides whether columns are safe. Everything is thread-safe.
#pragma once

#include "memory/columns/column_store.hpp"

namespace cliffless::columns {

/// CLIFFLESS_LAYOUT=eager.
bool is_eager();
/// A child has neither the threads nor the devices for conversions.
bool is_forked_child();

/// False if it does not yet. Throws the reason if it never will.
bool process_allows_columns(const RecordArray& array);
/// Opens it on the first call. Null if the process may not.
os::Userfaultfd* userfaultfd();

/// Notes a kernel that may be waiting for the host, which then must not wait for it.
void note_waiting_kernel(PooledStream& stream, Ticket ticket);

/// Frees all columns on a device. False if there were none.
bool free_all_columns(Device& device);

/// For the dump and for `cliffless explain`. A text is kept once.
void remark(const std::string& text);

} // namespace cliffless::columns
