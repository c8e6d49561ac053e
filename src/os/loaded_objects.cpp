#include "os/loaded_objects.hpp"

#include "os/mappings.hpp"

#include <atomic>
#include <cstring>
#include <dlfcn.h>

namespace cliffless::os {
namespace {

/// Goes on while `visit` returns true. No object is unloaded meanwhile.
template <typename Visit> void visit_objects(Visit visit) {
  const auto call = [](dl_phdr_info* info, std::size_t, void* function) -> int {
    return !(*static_cast<Visit*>(function))(*info);
  };
  dl_iterate_phdr(call, &visit);
}

} // namespace

LoadCounts LoadCounts::now() {
  LoadCounts counts;
  visit_objects([&](const dl_phdr_info& info) {
    counts = {info.dlpi_adds, info.dlpi_subs};
    return false;
  });
  return counts;
}

std::size_t thread_local_bytes() {
  std::size_t bytes = 0;
  visit_objects([&](const dl_phdr_info& info) {
    for (const Elf64_Phdr& segment : std::span(info.dlpi_phdr, info.dlpi_phnum))
      if (segment.p_type == PT_TLS) bytes += segment.p_memsz + segment.p_align;
    return true;
  });
  return bytes;
}

LoadedObject::LoadedObject(const dl_phdr_info& info)
    : path_(info.dlpi_name), base_(info.dlpi_addr), segments_(info.dlpi_phdr, info.dlpi_phnum) {}

std::optional<LoadedObject> LoadedObject::containing(const void* address) {
  std::optional<LoadedObject> found;
  visit_objects([&](const dl_phdr_info& info) {
    if (const LoadedObject object(info); object.contains(address)) found = object;
    return !found;
  });
  return found;
}

std::vector<LoadedObject> LoadedObject::all() {
  std::vector<LoadedObject> objects;
  visit_objects([&](const dl_phdr_info& info) {
    objects.push_back(LoadedObject(info));
    return true;
  });
  // The list includes objects that are not yet relocated, and some may be gone by now.
  for (LoadedObject& object : objects) {
    void* handle =
        dlopen(object.is_program() ? nullptr : object.path_.c_str(), RTLD_LAZY | RTLD_NOLOAD);
    if (!handle) continue;
    object.handle_.reset(handle, dlclose);
    link_map* map = nullptr;
    if (dlinfo(handle, RTLD_DI_LINKMAP, static_cast<void*>(&map)) != 0 ||
        map->l_addr != object.base_)
      object.handle_.reset();
  }
  std::erase_if(objects, [](const LoadedObject& object) { return !object.handle_; });
  return objects;
}

std::string LoadedObject::name() const {
  return is_program() ? "the program" : path_.substr(path_.rfind('/') + 1);
}

AddressRange LoadedObject::range_of(const Elf64_Phdr& segment) const {
  return {base_ + segment.p_vaddr, base_ + segment.p_vaddr + segment.p_memsz};
}

std::string LoadedObject::build_id() const {
  for (const Elf64_Phdr& segment : segments_) {
    if (segment.p_type != PT_NOTE) continue;
    const std::size_t alignment = std::max<std::size_t>(segment.p_align, 4);
    for (AddressRange rest = range_of(segment); rest.size() >= sizeof(Elf64_Nhdr);) {
      const auto* note = reinterpret_cast<const Elf64_Nhdr*>(rest.data());
      const std::string_view owner(reinterpret_cast<const char*>(note + 1), note->n_namesz);
      const Address contents = round_up(address_of(owner.data()) + owner.size(), alignment);
      if (note->n_type == NT_GNU_BUILD_ID && owner.starts_with("GNU"))
        return {reinterpret_cast<const char*>(contents), note->n_descsz};
      rest.begin = round_up(contents + note->n_descsz, alignment);
    }
  }
  return {};
}

bool LoadedObject::contains(const void* address) const {
  return std::ranges::any_of(segments_, [&](const Elf64_Phdr& segment) {
    return segment.p_type == PT_LOAD && range_of(segment).contains(address_of(address));
  });
}

bool LoadedObject::mentions(std::string_view text) const {
  const auto is_loaded_as = [](const Elf64_Phdr& segment, Elf64_Word flags) {
    return segment.p_type == PT_LOAD && segment.p_flags == flags;
  };
  // Older linkers keep the constants with the code.
  const bool has_constants_apart = std::ranges::any_of(
      segments_, [&](const Elf64_Phdr& segment) { return is_loaded_as(segment, PF_R); });
  return std::ranges::any_of(segments_, [&](const Elf64_Phdr& segment) {
    const AddressRange range = range_of(segment);
    return is_loaded_as(segment, has_constants_apart ? PF_R : PF_R | PF_X) &&
           memmem(range.data(), range.size(), text.data(), text.size());
  });
}

const Elf64_Dyn* LoadedObject::dynamic_entry(Elf64_Sxword tag) const {
  const auto segment = std::ranges::find(segments_, Elf64_Word{PT_DYNAMIC}, &Elf64_Phdr::p_type);
  if (segment == segments_.end()) return nullptr;
  for (const auto* entry = reinterpret_cast<const Elf64_Dyn*>(range_of(*segment).begin);
       entry->d_tag != DT_NULL; ++entry)
    if (entry->d_tag == tag) return entry;
  return nullptr;
}

template <typename T> const T* LoadedObject::dynamic_table(Elf64_Sxword tag) const {
  const Elf64_Dyn* entry = dynamic_entry(tag);
  if (!entry) return nullptr;
  // The loader adds the base only where the entry is writable.
  const Address address = entry->d_un.d_ptr;
  return reinterpret_cast<const T*>(contains(pointer_to(address)) ? address : base_ + address);
}

void LoadedObject::for_each_import(
    const std::function<void(std::string_view, void**, Slot)>& visit) const {
  const auto* symbols = dynamic_table<Elf64_Sym>(DT_SYMTAB);
  const auto* names = dynamic_table<char>(DT_STRTAB);
  for (const auto& [table, size] : {std::pair{DT_RELA, DT_RELASZ}, {DT_JMPREL, DT_PLTRELSZ}}) {
    const auto* first = dynamic_table<Elf64_Rela>(table);
    if (!first) continue;
    for (const Elf64_Rela& relocation :
         std::span(first, dynamic_entry(size)->d_un.d_val / sizeof(Elf64_Rela))) {
      const auto type = ELF64_R_TYPE(relocation.r_info);
      const Slot slot = type == R_X86_64_JUMP_SLOT  ? Slot::call
                        : type == R_X86_64_GLOB_DAT ? Slot::address
                                                    : Slot::variable;
      if (slot == Slot::variable && type != R_X86_64_64) continue;
      if (const Elf64_Sym& symbol = symbols[ELF64_R_SYM(relocation.r_info)];
          symbol.st_shndx == SHN_UNDEF)
        visit(names + symbol.st_name, reinterpret_cast<void**>(base_ + relocation.r_offset), slot);
    }
  }
}

const Elf64_Sym* LoadedObject::definition_of(std::string_view name) const {
  struct HashTable {
    std::uint32_t bucket_count, first_symbol, filter_words, filter_shift;
  };
  const auto* table = dynamic_table<HashTable>(DT_GNU_HASH);
  if (!table) return nullptr;
  const auto* filter = reinterpret_cast<const Elf64_Addr*>(table + 1);
  const auto* buckets = reinterpret_cast<const std::uint32_t*>(filter + table->filter_words);
  const std::uint32_t* chains = buckets + table->bucket_count;
  const auto* symbols = dynamic_table<Elf64_Sym>(DT_SYMTAB);
  const auto* names = dynamic_table<char>(DT_STRTAB);
  const auto* versions = dynamic_table<Elf64_Versym>(DT_VERSYM);
  constexpr Elf64_Versym is_outdated = 0x8000;

  std::uint32_t hash = 5381;
  for (const unsigned char letter : name) hash = hash * 33 + letter;
  for (std::uint32_t index = buckets[hash % table->bucket_count]; index != 0; ++index) {
    const Elf64_Sym& symbol = symbols[index];
    if (name == names + symbol.st_name && symbol.st_shndx != SHN_UNDEF &&
        !(versions && (versions[index] & is_outdated)))
      return &symbol;
    if (chains[index - table->first_symbol] & 1) break;
  }
  return nullptr;
}

void* LoadedObject::exported_function(std::string_view name) const {
  const Elf64_Sym* symbol = definition_of(name);
  if (!symbol) return nullptr;
  void* address = pointer_to(base_ + symbol->st_value);
  const bool chooses = ELF64_ST_TYPE(symbol->st_info) == STT_GNU_IFUNC;
  return chooses ? reinterpret_cast<void* (*)()>(address)() : address;
}

bool LoadedObject::redefine(std::string_view name, void* function) const {
  const Elf64_Sym* symbol = definition_of(name);
  if (!symbol || ELF64_ST_TYPE(symbol->st_info) != STT_FUNC) return false;
  auto& value = const_cast<Elf64_Addr&>(symbol->st_value);
  // Older linkers keep the symbols with the code, which other threads must be able to run.
  const bool is_constant = std::ranges::any_of(segments_, [&](const Elf64_Phdr& segment) {
    return segment.p_type == PT_LOAD && segment.p_flags == PF_R &&
           range_of(segment).contains(address_of(&value));
  });
  const AddressRange page = AddressRange::block_at(address_of(&value), page_bytes());
  if (!is_constant || !protect(page, Access::read_write)) return false;
  std::atomic_ref(value).store(address_of(function) - base_);
  protect(page, Access::read);
  return true;
}

bool LoadedObject::overwrite(void** slot, void* value) const {
  const Address address = address_of(static_cast<void*>(slot));
  bool is_data = false, is_relro = false;
  for (const Elf64_Phdr& segment : segments_) {
    const AddressRange range = range_of(segment);
    is_data |=
        segment.p_type == PT_LOAD && (segment.p_flags & PF_W) != 0 && range.contains(address);
    is_relro |= segment.p_type == PT_GNU_RELRO && range.contains(address) &&
                address < round_down(range.end, page_bytes());
  }
  const AddressRange page = AddressRange::block_at(address, page_bytes());
  if (!is_data || address % alignof(void*) != 0 || (is_relro && !protect(page, Access::read_write)))
    return false;
  std::atomic_ref(*slot).store(value);
  if (is_relro) protect(page, Access::read);
  return true;
}

} // namespace cliffless::os
