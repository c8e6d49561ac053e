// A library's constructors run before dlopen() returns, so its imports cannot be changed in time.
// Instead the definition of __cxa_atexit, which atexit() calls too, is changed while it is loaded.
#include "os/exit_handlers.hpp"

#include "os/libraries.hpp"

#include <algorithm>
#include <atomic>
#include <dlfcn.h>

namespace cliffless::os {
namespace {

using Register = int(void (*handler)(void*), void* object, void* library);
constexpr char register_name[] = "__cxa_atexit";

constinit std::atomic<Register*> real_register = nullptr;
constinit thread_local LoadingWithoutExitHandlers* loading = nullptr;

int register_nothing(void (* /*handler*/)(void*), void* /*object*/, void* /*library*/) { return 0; }

bool define_register(Register* function) {
  const auto definer = LoadedObject::containing(reinterpret_cast<void*>(real_register.load()));
  return definer && definer->redefine(register_name, reinterpret_cast<void*>(function));
}

/// The same handlers run when a library is unloaded, and may be what ends its threads.
void keep_loaded(const void* library) {
  if (Dl_info object{}; dladdr(library, &object) != 0)
    dlopen(object.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
}

} // namespace

void discard_exit_handlers(const LoadedObject& object) {
  for (const Import& import : object.imports())
    if (import.name == register_name)
      object.overwrite(import.slot, reinterpret_cast<void*>(register_nothing));
}

LoadingWithoutExitHandlers::LoadingWithoutExitHandlers() {
  real_register = reinterpret_cast<Register*>(global_symbol(register_name));
  is_active_ = define_register(register_unless_covered);
  loading = this;
}

LoadingWithoutExitHandlers::~LoadingWithoutExitHandlers() {
  loading = nullptr;
  if (is_active_) define_register(real_register);
  for (const LoadedObject& object : LoadedObject::all())
    if (std::ranges::any_of(covered_, [&](const void* own) { return object.contains(own); }))
      discard_exit_handlers(object);
}

bool LoadingWithoutExitHandlers::covers(const void* address) const {
  return is_active_ && address && std::ranges::none_of(earlier_, [&](const LoadedObject& object) {
           return object.contains(address);
         });
}

/// Any object that binds the name meanwhile keeps calling this.
int LoadingWithoutExitHandlers::register_unless_covered(void (*handler)(void*), void* object,
                                                        void* library) {
  if (!loading || !loading->covers(library)) return real_register.load()(handler, object, library);
  if (std::ranges::count(loading->covered_, library) == 0) {
    loading->covered_.push_back(library);
    keep_loaded(library);
  }
  return 0;
}

} // namespace cliffless::os
