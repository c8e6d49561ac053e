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

private:
  std::unordered_map<std::string_view, Redirect> by_name_;
};

/// They call `listener` before each dlsym, with its symbol, and after each dlopen of a path, with
/// an empty one.
std::vector<Redirect> loader_redirects(void (*listener)(std::string_view symbol));

} // namespace cliffless::os
