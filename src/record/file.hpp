// This process's record, as memory. Thread-safe. Nothing here fails: what finds no room is left
// out.
#pragma once

#include "record/format.hpp"

#include <span>
#include <string_view>

namespace cliffless::record {

namespace detail {
/// Set before the program's own constructors run, and never changed.
extern Header* header;
} // namespace detail

inline bool is_on() { return detail::header != nullptr; }

// The rest needs is_on().

inline Header& header() { return *detail::header; }

/// Appends zeros. The extent is empty if there is no room.
Extent append(std::size_t bytes);
Extent append(std::string_view text);

template <typename T> T* at(Offset offset) {
  return offset ? reinterpret_cast<T*>(reinterpret_cast<std::byte*>(&header()) + offset) : nullptr;
}

template <typename T> std::span<T> at(Extent extent) {
  return {at<T>(extent.offset), extent.bytes / sizeof(T)};
}

inline Offset offset_of(const void* entry) {
  return entry ? static_cast<const std::byte*>(entry) - reinterpret_cast<std::byte*>(&header()) : 0;
}

/// Makes a finished entry the first of a list.
template <typename T> void publish(T& entry, std::atomic<Offset>& list) {
  entry.next = list;
  while (!list.compare_exchange_weak(entry.next, offset_of(&entry))) {
  }
}

} // namespace cliffless::record
