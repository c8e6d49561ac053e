#include "os/redirect.hpp"

#include "os/libraries.hpp"

#include <atomic>
#include <cstring>
#include <dlfcn.h>

namespace cliffless::os {
namespace {

constinit LoaderListener loader_listener{};

// These functions find their caller by the return address, which a tail call keeps.

/// dlsym and dlvsym.
template <typename... Version> void* look_up(void* handle, const char* name, Version... version) {
  const auto function = original<look_up<Version...>>;
  loader_listener.on_change();
  void* found = handle == RTLD_NEXT ? nullptr : function(handle, name, version...);
  if (found || handle == RTLD_NEXT || handle == RTLD_DEFAULT)
    if (void* substitute = loader_listener.substitute(name, found, __builtin_return_address(0)))
      return substitute;
  [[clang::musttail]] return function(handle, name, version...);
}

/// The caller matters only to a name that is searched for, or that has $ORIGIN in it.
void* our_dlopen(const char* file, int mode) {
  if (!file || !std::strchr(file, '/') || std::strchr(file, '$')) [[clang::musttail]]
    return original<our_dlopen>(file, mode);
  void* handle = original<our_dlopen>(file, mode);
  if (handle) loader_listener.on_change();
  return handle;
}

} // namespace

Redirects::Redirects(std::initializer_list<std::vector<Redirect>> families) {
  for (const std::vector<Redirect>& family : families)
    for (const Redirect& function : family)
      if (void* definition = global_symbol(function.name)) {
        // A second set that is made late would find the replacements of the first.
        void* unset = nullptr;
        std::atomic_ref(*function.original).compare_exchange_strong(unset, definition);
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
  for (const auto& [name, version, slot, kind] : object.imports()) {
    const auto found = by_name_.find(name);
    if (found == by_name_.end()) continue;
    const Redirect& function = found->second;
    if ((kind != Slot::variable || *slot == *function.original) &&
        !object.overwrite(slot, function.replacement))
      failed = function.name;
  }
  return failed;
}

void* Redirects::replacement_for(std::string_view name, const void* function) const {
  const auto found = by_name_.find(name);
  if (found == by_name_.end()) return nullptr;
  const auto& [_, replacement, original] = found->second;
  return function == *original || function == replacement ? replacement : nullptr;
}

std::vector<Redirect> loader_redirects(LoaderListener listener) {
  loader_listener = listener;
  return {redirect<look_up<>>("dlsym"), redirect<look_up<const char*>>("dlvsym"),
          redirect<our_dlopen>("dlopen")};
}

} // namespace cliffless::os
