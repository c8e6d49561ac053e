// The program and its shared libraries, as they lie in memory.
#pragma once

#include "support/address_range.hpp"

#include <functional>
#include <link.h>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace cliffless::os {

/// How many objects the process has loaded and unloaded so far. Cheap to ask.
struct LoadCounts {
  static LoadCounts now();
  bool operator==(const LoadCounts&) const = default;

  std::uint64_t loads = 0, unloads = 0;
};

/// The most that their thread-local variables take of a new thread's stack.
std::size_t thread_local_bytes();

/// What a place that holds another object's symbol is for.
enum class Slot : std::uint8_t {
  call,     ///< Only calls go through it.
  address,  ///< Code may also copy the address from it.
  variable, ///< The program may have changed it.
};

class LoadedObject {
public:
  /// Waits for any that another thread is still loading. Each keeps its object loaded, and so is
  /// made and destroyed under the dynamic loader's lock.
  static std::vector<LoadedObject> all();
  /// The caller must keep the object loaded.
  static std::optional<LoadedObject> containing(const void* address);

  /// The file's name without its folder, or "the program".
  std::string name() const;
  bool is_program() const { return path_.empty(); }
  /// Differs from that of every other object that is loaded.
  Address identity() const { return address_of(segments_.data()); }
  /// Empty if the linker gave it none.
  std::string build_id() const;

  bool contains(const void* address) const;
  /// Searches the constants, which include the names of symbols and of needed libraries.
  bool mentions(std::string_view text) const;

  /// As dlsym() for this object alone, but without the dynamic loader's lock.
  void* exported_function(std::string_view name) const;
  /// Those who look that function up from now on get another. False if that cannot be done.
  bool redefine(std::string_view name, void* function) const;

  /// Visits each place that holds the address of another object's symbol.
  void for_each_import(const std::function<void(std::string_view name, void**, Slot)>& visit) const;
  /// False if the slot cannot be made writable.
  bool overwrite(void** slot, void* value) const;

private:
  explicit LoadedObject(const dl_phdr_info& info);

  const Elf64_Sym* definition_of(std::string_view name) const;
  AddressRange range_of(const Elf64_Phdr& segment) const;
  const Elf64_Dyn* dynamic_entry(Elf64_Sxword tag) const;
  template <typename T> const T* dynamic_table(Elf64_Sxword tag) const;

  std::string path_;
  Address base_;
  std::span<const Elf64_Phdr> segments_;
  std::shared_ptr<void> handle_;
};

} // namespace cliffless::os
