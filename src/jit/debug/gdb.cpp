#include "jit/debug/gdb.hpp"

#include "os/lock_order.hpp"

#include <elf.h>

// GDB's manual fixes these names and layouts. They are exported so that they survive `strip`, and
// protected so that another JIT in the process does not take their place.
extern "C" {

struct JitCodeEntry {
  JitCodeEntry *next, *previous;
  const char* object;
  std::uint64_t object_bytes;
};

struct JitDescriptor {
  std::uint32_t version = 1, action = 0;
  JitCodeEntry *changed = nullptr, *first = nullptr;
};

[[gnu::visibility("protected")]] constinit JitDescriptor __jit_debug_descriptor;

[[gnu::visibility("protected"), gnu::noinline]] void __jit_debug_register_code() {
  asm volatile("" ::: "memory");
}
}

namespace cliffless::debug {
namespace {

constexpr std::uint32_t register_action = 1;

/// The debugger relocates the debug information by them.
void set_section_addresses(std::string& object, const cpu::Symbols& addresses) {
  const auto& header = *reinterpret_cast<const Elf64_Ehdr*>(object.data());
  auto* sections = reinterpret_cast<Elf64_Shdr*>(&object[header.e_shoff]);
  const char* names = &object[sections[header.e_shstrndx].sh_offset];
  for (unsigned i = 0; i < header.e_shnum; ++i)
    if (const auto found = addresses.find(names + sections[i].sh_name);
        found != addresses.end() && (sections[i].sh_flags & SHF_ALLOC) != 0)
      sections[i].sh_addr = reinterpret_cast<std::uintptr_t>(found->second);
}

} // namespace

void announce_to_debugger(std::string object, const cpu::Symbols& addresses) {
  struct Kept {
    JitCodeEntry entry;
    std::string object;
  };
  set_section_addresses(object, addresses);
  auto* kept = new Kept{{}, std::move(object)};

  static constinit os::LeafMutex mutex;
  const std::lock_guard lock(mutex);
  JitDescriptor& list = __jit_debug_descriptor;
  kept->entry = {list.first, nullptr, kept->object.data(), kept->object.size()};
  if (list.first) list.first->previous = &kept->entry;
  list.first = list.changed = &kept->entry;
  list.action = register_action;
  __jit_debug_register_code();
}

} // namespace cliffless::debug
