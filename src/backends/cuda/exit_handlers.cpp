#include "backends/cuda/exit_handlers.hpp"

#include "coherence/process/loaded_objects.hpp"

#include <dlfcn.h>
#include <mutex>

namespace cliffless::cuda {
namespace {

int register_nothing(void (* /*handler*/)(void*), void* /*object*/, void* /*library*/) { return 0; }

} // namespace

void discard_exit_handlers(void* library) {
  const link_map* map = nullptr;
  if (!library || dlinfo(library, RTLD_DI_LINKMAP, static_cast<void*>(&map)) != 0) return;
  for (const coherence::LoadedObject& object : coherence::LoadedObject::all())
    if (object.contains(map->l_ld))
      object.for_each_import([&](std::string_view name, void** slot, coherence::Slot) {
        if (name == "__cxa_atexit")
          object.overwrite(slot, reinterpret_cast<void*>(register_nothing));
      });
}

void prepare_compiler() {
  static std::once_flag once;
  std::call_once(once,
                 [] { discard_exit_handlers(dlopen("libnvidia-ptxjitcompiler.so.1", RTLD_LAZY)); });
}

} // namespace cliffless::cuda
