#include "os/redirect.hpp"

#include "os/libraries.hpp"

#include <cstring>

namespace cliffless::os {
namespace {

constinit void (*loader_listener)(std::string_view) = nullptr;

// Both functions find their caller by the return address, which a tail call keeps.

void* our_dlsym(void* handle, const char* name) {
  loader_listener(name);
  [[clang::musttail]] return original<our_dlsym>(handle, name);
}

/// The caller matters only to a name that is searched for, or that has $ORIGIN in it.
void* our_dlopen(const char* file, int mode) {
  if (!file || !std::strchr(file, '/') || std::strchr(file, '$')) [[clang::musttail]]
    return original<our_dlopen>(file, mode);
  void* handle = original<our_dlopen>(file, mode);
  if (handle) loader_listener({});
  return handle;
}

} // namespace

Redirects::Redirects(std::initializer_list<std::vector<Redirect>> families) {
  for (const std::vector<Redirect>& family : families)
    for (const Redirect& function : family)
      if (void* definition = global_symbol(function.name)) {
        *function.original = definition;
        by_name_.emplace(function.name, function);
      }
}

const char* Redirects::find_defined_by(const LoadedObject& object) const {
  for (const auto& [name, function] : by_name_)
    if (object.contains(*function.original)) return function.name;
  return nullptr;
}

const char* Redirects::apply_to(const LoadedObject& object) const {
  const char* failed = nullptr;
  object.for_each_import([&](std::string_view name, void** slot, Slot kind) {
    const auto found = by_name_.find(name);
    if (found == by_name_.end()) return;
    const Redirect& function = found->second;
    if ((kind != Slot::variable || *slot == *function.original) &&
        !object.overwrite(slot, function.replacement))
      failed = function.name;
  });
  return failed;
}

std::vector<Redirect> loader_redirects(void (*listener)(std::string_view)) {
  loader_listener = listener;
  return {redirect<our_dlsym>("dlsym"), redirect<our_dlopen>("dlopen")};
}

} // namespace cliffless::os
