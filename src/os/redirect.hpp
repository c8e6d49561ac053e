// Interposition without LD_PRELOAD: the calls that loaded code makes to a library's function are
// sent to a replacement, by patching that code's global offset table.
#pragma once

#include "os/loaded_objects.hpp"

#include <unordered_map>

namespace cliffless::os {

/// A function whose callers are sent to one of ours.
struct Redirect {
  const char* name;
  void* replacement;
  void** original; ///< Set before any caller is sent.
};

/// What a replacement stands for: `original<our_read>` is the C library's read.
template <auto replacement> constinit inline decltype(replacement) original = nullptr;

/// A replacement may have several names, if they are names of one function.
template <auto replacement> Redirect redirect(const char* name) {
  return {name, reinterpret_cast<void*>(replacement),
          reinterpret_cast<void**>(&original<replacement>)};
}

class Redirects {
public:
  /// Sets the originals, and leaves out the functions that the process lacks.
  explicit Redirects(std::initializer_list<std::vector<Redirect>> families);

  /// The name of a function that the object defines itself, or null.
  const char* find_defined_by(const LoadedObject& object) const;
  /// Patches the object's imports. Returns the name of one that could not be patched, or null.
  const char* apply_to(const LoadedObject& object) const;

  /// The replacement for the function of this name at this address, or null. That may be the
  /// replacement's own.
  void* replacement_for(std::string_view name, const void* function) const;

private:
  std::unordered_map<std::string_view, Redirect> by_name_;
};

struct LoaderListener {
  /// Comes before each dlsym, and after each dlopen of a path.
  void (*on_change)();
  /// What a dlsym is to return in the place of `function`, or null to leave it alone. `function` is
  /// null if only the caller's own lookup can tell.
  void* (*substitute)(std::string_view name, void* function, const void* caller);
};

std::vector<Redirect> loader_redirects(LoaderListener listener);

} // namespace cliffless::os
