#include "os/libraries.hpp"

#include "os/exit_handlers.hpp"

#include <dlfcn.h>
#include <unwind.h>

namespace cliffless::os {

/// It takes the loader's message, so that the program does not find it.
Library::Library(const std::string& file) : handle_(dlopen(file.c_str(), RTLD_LAZY)) {
  if (const char* message = handle_ ? nullptr : dlerror()) error_ = message;
}

void* Library::symbol(const std::string& name) const {
  return handle_ ? dlsym(handle_, name.c_str()) : nullptr;
}

std::optional<LoadedObject> Library::object() const {
  const link_map* map = nullptr;
  if (!handle_ || dlinfo(handle_, RTLD_DI_LINKMAP, static_cast<void*>(&map)) != 0)
    return std::nullopt;
  return LoadedObject::containing(map->l_ld);
}

void Library::discard_exit_handlers() const {
  if (const std::optional<LoadedObject> own = object()) os::discard_exit_handlers(*own);
}

void* global_symbol(const char* name) { return dlsym(RTLD_DEFAULT, name); }

bool is_in_loaded_object(Address address) {
  Dl_info object{};
  return dladdr(pointer_to(address), &object) != 0;
}

bool is_called_by_loader() {
  struct Search {
    std::optional<LoadedObject> loader = LoadedObject::containing(pointer_to(_r_debug.r_ldbase));
    bool is_found = false;
  } search;
  const auto visit = [](_Unwind_Context* frame, void* argument) {
    auto& [loader, is_found] = *static_cast<Search*>(argument);
    is_found = loader && loader->contains(pointer_to(_Unwind_GetIP(frame)));
    return is_found ? _URC_END_OF_STACK : _URC_NO_REASON;
  };
  _Unwind_Backtrace(visit, &search);
  return search.is_found;
}

std::string own_build_id() {
  return LoadedObject::containing(reinterpret_cast<void*>(own_build_id))->build_id();
}

} // namespace cliffless::os
