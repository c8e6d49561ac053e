// The program and its shared libraries, as they lie in memory.
#pragma once

#include "support/address_range.hpp"

#include <link.h>
#include <memory>
#include <optional>
#include <set>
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

/// A place that holds the address of another object's symbol.
struct Import {
  std::string_view name, version; ///< The second may be empty.
  void** slot;
  Slot kind;
};

class LoadedObject {
public:
  /// Waits for any that another thread is still loading. Each keeps its object loaded, and so is
  /// made and destroyed under the dynamic loader's lock.
  static std::vector<LoadedObject> all();
  /// The caller must keep the object loaded.
  static std::optional<LoadedObject> containing(const void* address);

  /// Each function of this name that some object exports.
  static std::vector<void*> functions_named(std::string_view name);

  /// The file's name without its folder, or "the program".
  std::string name() const;
  bool is_program() const { return path_.empty(); }
  /// Differs from that of every other object that is loaded.
  Address identity() const { return address_of(segments_.data()); }
  /// Empty if the linker gave it none.
  std::string build_id() const;

  /// From its first byte to its last. No other object lies there.
  AddressRange extent() const;
  /// The executable segment that holds an address.
  AddressRange code_at(Address address) const;
  bool contains(const void* address) const;
  /// Searches the constants, which include the names of symbols and of needed libraries.
  bool mentions(std::string_view text) const;
  /// The constants without those names.
  std::vector<std::string_view> own_constants() const;
  /// The name by which others need it, or else that of its file.
  std::string soname() const;
  bool needs(std::string_view soname) const;

  /// As dlsym() for this object alone, but without the dynamic loader's lock.
  void* exported_function(std::string_view name) const;
  /// As dlvsym(), and null for a variable too.
  void* definition_of(std::string_view function, std::string_view version) const;
  /// Those who look that function up from now on get another. False if that cannot be done.
  bool redefine(std::string_view name, void* function) const;

  /// The names of all that it exports in their default versions.
  std::vector<std::string_view> function_names() const;

  std::vector<Import> imports() const;
  /// False if the loader has yet to bind the import, so that it has never been called. Its slot
  /// then leads back into this object.
  bool is_bound(const Import& import) const {
    return import.kind != Slot::call || !contains(*import.slot);
  }
  /// What a call through one of its imports would reach, even if the loader has yet to bind it.
  /// `objects` are in the order of all().
  void* target_of(const Import& import, std::span<const LoadedObject> objects) const;
  /// Those of these slots of its own from which its code may copy the address.
  std::set<void**> copied_slots(const std::set<void**>& slots) const;
  /// False if the slot cannot be made writable.
  bool overwrite(void** slot, void* value) const;

private:
  struct HashTable;

  explicit LoadedObject(const dl_phdr_info& info);

  AddressRange range_of(const Elf64_Phdr& segment) const;
  std::vector<std::string_view> contents(Elf64_Word flags) const;
  std::vector<std::string_view> constants() const;
  std::span<const Elf64_Dyn> dynamic_entries() const;
  const Elf64_Sym* find_symbol(std::string_view name, std::string_view version) const;
  void* address_of_symbol(const Elf64_Sym& symbol) const;
  std::string_view defined_version(Elf64_Versym index) const;
  std::string_view needed_version(Elf64_Versym index) const;
  const Elf64_Dyn* dynamic_entry(Elf64_Sxword tag) const;
  template <typename T> const T* dynamic_table(Elf64_Sxword tag) const;

  std::string path_;
  Address base_;
  std::span<const Elf64_Phdr> segments_;
  std::shared_ptr<void> handle_;
};

} // namespace cliffless::os
