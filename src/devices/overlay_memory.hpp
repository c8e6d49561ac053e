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
  /// The same for the libraries that start work only during calls to their exported C functions.
  std::vector<std::string> known_users{};

  std::string function_start{}; ///< How the names of the lookup functions begin.
  // Parts of the names of functions of the driver and of those libraries.
  std::vector<std::string> idle_functions{};   ///< They start no work on memory.
  std::vector<std::string> lookup_functions{}; ///< They return the addresses of functions.
  /// They let another device or process, or a thread of the library's, use memory.
  std::vector<std::string> untracked_functions{};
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

  /// Addresses without memory.
  virtual std::byte* reserve(std::size_t bytes, std::size_t alignment) = 0;
  /// Also frees the memory behind them, if `has_memory`.
  virtual void release(std::byte* address, std::size_t bytes, bool has_memory) noexcept = 0;

  // These two may unmap the caller's pages.
  /// Puts device memory behind a whole reservation. False if the device has too little.
  virtual bool commit(std::byte* address, std::size_t bytes) = 0;
  /// Frees that memory, which no command may be using.
  virtual void decommit(std::byte* address, std::size_t bytes) = 0;

  /// Whether the driver supports move_to_host(). It may start the device.
  virtual bool can_move_to_host() = 0;
  /// Why it does not, worded for a remark.
  virtual std::string obstacle() const { return no_remapping; }
  static constexpr char no_remapping[] = "its driver cannot remap memory to the host";
  /// Turns a reservation that no command is using into host memory that all devices reach, with the
  /// same addresses. That replaces the caller's pages, at once and when it is complete. `contents`
  /// is `address` if that has memory, and otherwise host memory that is not pinned.
  virtual void move_to_host(std::byte* address, std::size_t bytes, const std::byte* contents) = 0;

  /// Whether work that this thread gave the driver's other users would run where ours does.
  virtual bool is_current() = 0;
  /// Waits for all work there, whoever has started it.
  virtual void wait_for_native_work() = 0;

  /// Makes copies of some host memory faster, if it can. A copy must not cross the ends of it.
  virtual bool pin(std::byte* address, std::size_t bytes) = 0;
  virtual void unpin(std::byte* address) noexcept = 0;
};

} // namespace cliffless
