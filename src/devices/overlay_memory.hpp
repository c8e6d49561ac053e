#pragma once

#include "support/arithmetic.hpp"

#include <cstddef>
#include <string>
#include <vector>

namespace cliffless {

/// How to tell a device's driver, and its other users, among the libraries of a process.
struct DriverIdentity {
  std::string library;            ///< The name that any user of the driver contains.
  std::vector<std::string> files; ///< How the names of the driver's own files begin.
};

/// Device memory whose addresses are reserved in the host's address space too, where the caller may
/// map pages of its own over them. A device that offers it gets shared memory that runs at the
/// speed of device memory. Every member is thread-safe, and fails with cliffless::Error.
class OverlayMemory {
public:
  /// Sizes and alignments are multiples of this.
  static constexpr std::size_t granule = 2 * mebibyte;

  virtual ~OverlayMemory() = default;

  virtual const DriverIdentity& driver() const = 0;

  virtual std::byte* allocate(std::size_t bytes, std::size_t alignment) = 0;
  virtual void free(std::byte* address, std::size_t bytes) noexcept = 0;

  /// Turns an allocation that no command is using into host memory that all devices reach, with the
  /// same addresses and contents. That replaces the caller's pages, at once and when it is
  /// complete.
  virtual void move_to_host(std::byte* address, std::size_t bytes) = 0;

  /// Makes copies of some host memory faster, if it can. A copy must not cross the ends of it.
  virtual bool pin(std::byte* address, std::size_t bytes) = 0;
  virtual void unpin(std::byte* address) noexcept = 0;
};

} // namespace cliffless
