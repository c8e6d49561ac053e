#include "devices/cuda/exit_handlers.hpp"

#include "os/loaded_objects.hpp"

#include <dlfcn.h>

namespace cliffless::cuda {
namespace {

int register_nothing(void (* /*handler*/)(void*), void* /*object*/, void* /*library*/) { return 0; }

/// The driver's compiler registers its exit handlers while it is loaded, and hangs once they have
/// run. Loaded before the program's globals are constructed, it outlasts them.
[[gnu::constructor]] void load_compiler() {
  discard_exit_handlers(dlopen("libnvidia-ptxjitcompiler.so.1", RTLD_LAZY));
  dlerror(); // The program must not find this attempt's message.
}

} // namespace

void discard_exit_handlers(void* library) {
  const link_map* map = nullptr;
  if (!library || dlinfo(library, RTLD_DI_LINKMAP, static_cast<void*>(&map)) != 0) return;
  for (const os::LoadedObject& object : os::LoadedObject::all())
    if (object.contains(map->l_ld))
      object.for_each_import([&](std::string_view name, void** slot, os::Slot) {
        if (name == "__cxa_atexit")
          object.overwrite(slot, reinterpret_cast<void*>(register_nothing));
      });
}

} // namespace cliffless::cuda
