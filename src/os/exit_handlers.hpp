// Keeps libraries from tearing themselves down at exit.
//
// Exit handlers run in the reverse order of their registration. So a library that is loaded late is
// gone before the destructors of the program's globals, which may still need it.
#pragma once

#include "os/loaded_objects.hpp"

namespace cliffless::os {

/// Discards the exit handlers that an object registers from now on.
void discard_exit_handlers(const LoadedObject& object);

/// While it lives, the libraries that this thread loads lose all their exit handlers, from those of
/// their constructors on. One that has lost any stays loaded. There may be only one at a time.
class LoadingWithoutExitHandlers {
public:
  LoadingWithoutExitHandlers();
  LoadingWithoutExitHandlers(const LoadingWithoutExitHandlers&) = delete;
  ~LoadingWithoutExitHandlers();

  /// Whether that holds for the library with this address.
  bool covers(const void* address) const;

private:
  static int register_unless_covered(void (*handler)(void*), void* object, void* library);

  const std::vector<LoadedObject> earlier_ = LoadedObject::all();
  std::vector<const void*> covered_; ///< An address in each library that has lost a handler.
  bool is_active_ = false;
};

} // namespace cliffless::os
