// The dynamic loader. Each function takes its lock.
#pragma once

#include "os/loaded_objects.hpp"

#include <string>

namespace cliffless::os {

/// A shared library, which stays loaded and adds nothing to the global scope.
class Library {
public:
  explicit Library(const std::string& file);

  explicit operator bool() const { return handle_; }
  /// Why it could not be loaded.
  const std::string& error() const { return error_; }

  /// Null if neither the library nor those that it needs have the symbol.
  void* symbol(const std::string& name) const;
  std::optional<LoadedObject> object() const;
  /// Discards the exit handlers that it registers from now on.
  void discard_exit_handlers() const;

private:
  void* handle_;
  std::string error_;
};

/// The definition that the program's own references get, or null.
void* global_symbol(const char* name);

/// Whether an address is in the code or the static data of the program or of a library.
bool is_in_loaded_object(Address address);

/// Whether this thread is in a library's constructor or destructor, and so may hold the loader's
/// lock. It walks the stack, and does not take that lock.
bool is_called_by_loader();

/// The bytes of the linker's build id for the file that holds this function. Empty without one.
std::string own_build_id();

} // namespace cliffless::os
