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

constexpr Elf64_Versym is_outdated = 0x8000;

/// Follows a link of the tables of versions, which is zero at the end of a list.
template <typename T> const T* linked(const void* from, Elf64_Word offset) {
  return offset ? reinterpret_cast<const T*>(address_of(from) + offset) : nullptr;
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

std::vector<void*> LoadedObject::functions_named(std::string_view name) {
  std::vector<void*> found;
  visit_objects([&](const dl_phdr_info& info) {
    const LoadedObject object(info);
    if (const Elf64_Sym* symbol = object.find_symbol(name, {});
        symbol && ELF64_ST_TYPE(symbol->st_info) == STT_FUNC)
      found.push_back(object.address_of_symbol(*symbol));
    return true;
  });
  return found;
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

AddressRange LoadedObject::extent() const {
  AddressRange all{UINTPTR_MAX, 0};
  for (const Elf64_Phdr& segment : segments_)
    if (const AddressRange range = range_of(segment); segment.p_type == PT_LOAD)
      all = {std::min(all.begin, range.begin), std::max(all.end, range.end)};
  return all;
}

AddressRange LoadedObject::code_at(Address address) const {
  for (const Elf64_Phdr& segment : segments_)
    if (segment.p_type == PT_LOAD && (segment.p_flags & PF_X) != 0 &&
        range_of(segment).contains(address))
      return range_of(segment);
  return {};
}

bool LoadedObject::contains(const void* address) const {
  return std::ranges::any_of(segments_, [&](const Elf64_Phdr& segment) {
    return segment.p_type == PT_LOAD && range_of(segment).contains(address_of(address));
  });
}

/// The segments that have just these flags.
std::vector<std::string_view> LoadedObject::contents(Elf64_Word flags) const {
  std::vector<std::string_view> found;
  for (const Elf64_Phdr& segment : segments_)
    if (segment.p_type == PT_LOAD && segment.p_flags == flags)
      found.emplace_back(reinterpret_cast<const char*>(range_of(segment).begin), segment.p_memsz);
  return found;
}

std::vector<std::string_view> LoadedObject::constants() const {
  // Older linkers keep them with the code.
  const std::vector<std::string_view> apart = contents(PF_R);
  return apart.empty() ? contents(PF_R | PF_X) : apart;
}

bool LoadedObject::mentions(std::string_view text) const {
  return std::ranges::any_of(constants(), [&](std::string_view part) {
    return memmem(part.data(), part.size(), text.data(), text.size()) != nullptr;
  });
}

std::span<const Elf64_Dyn> LoadedObject::dynamic_entries() const {
  const auto segment = std::ranges::find(segments_, Elf64_Word{PT_DYNAMIC}, &Elf64_Phdr::p_type);
  if (segment == segments_.end()) return {};
  const auto* first = reinterpret_cast<const Elf64_Dyn*>(range_of(*segment).begin);
  const Elf64_Dyn* end = first;
  while (end->d_tag != DT_NULL) ++end;
  return {first, end};
}

const Elf64_Dyn* LoadedObject::dynamic_entry(Elf64_Sxword tag) const {
  const std::span<const Elf64_Dyn> entries = dynamic_entries();
  const auto found = std::ranges::find(entries, tag, &Elf64_Dyn::d_tag);
  return found == entries.end() ? nullptr : &*found;
}

template <typename T> const T* LoadedObject::dynamic_table(Elf64_Sxword tag) const {
  const Elf64_Dyn* entry = dynamic_entry(tag);
  if (!entry) return nullptr;
  // The loader adds the base only where the entry is writable.
  const Address address = entry->d_un.d_ptr;
  return reinterpret_cast<const T*>(contains(pointer_to(address)) ? address : base_ + address);
}

std::vector<std::string_view> LoadedObject::own_constants() const {
  std::vector<std::string_view> parts = constants();
  const Address names = address_of(dynamic_table<char>(DT_STRTAB));
  for (std::string_view& part : parts) {
    const std::size_t start = names - address_of(part.data());
    if (start >= part.size()) continue;
    const std::string_view rest = part.substr(start + dynamic_entry(DT_STRSZ)->d_un.d_val);
    part = part.substr(0, start);
    parts.push_back(rest);
    break;
  }
  return parts;
}

std::string LoadedObject::soname() const {
  const Elf64_Dyn* entry = dynamic_entry(DT_SONAME);
  return entry ? dynamic_table<char>(DT_STRTAB) + entry->d_un.d_val : name();
}

bool LoadedObject::needs(std::string_view soname) const {
  const auto* names = dynamic_table<char>(DT_STRTAB);
  return std::ranges::any_of(dynamic_entries(), [&](const Elf64_Dyn& entry) {
    return entry.d_tag == DT_NEEDED && soname == names + entry.d_un.d_val;
  });
}

std::string_view LoadedObject::defined_version(Elf64_Versym index) const {
  for (const auto* version = dynamic_table<Elf64_Verdef>(DT_VERDEF);
       version && index > VER_NDX_GLOBAL; version = linked<Elf64_Verdef>(version, version->vd_next))
    if (version->vd_ndx == index)
      return dynamic_table<char>(DT_STRTAB) +
             linked<Elf64_Verdaux>(version, version->vd_aux)->vda_name;
  return {};
}

std::string_view LoadedObject::needed_version(Elf64_Versym index) const {
  for (const auto* file = dynamic_table<Elf64_Verneed>(DT_VERNEED); file && index > VER_NDX_GLOBAL;
       file = linked<Elf64_Verneed>(file, file->vn_next))
    for (const auto* version = linked<Elf64_Vernaux>(file, file->vn_aux); version;
         version = linked<Elf64_Vernaux>(version, version->vna_next))
      if (version->vna_other == index) return dynamic_table<char>(DT_STRTAB) + version->vna_name;
  return {};
}

std::vector<Import> LoadedObject::imports() const {
  std::vector<Import> found;
  const auto* versions = dynamic_table<Elf64_Versym>(DT_VERSYM);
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
      const std::size_t index = ELF64_R_SYM(relocation.r_info);
      if (symbols[index].st_shndx != SHN_UNDEF) continue;
      found.push_back({names + symbols[index].st_name,
                       needed_version(versions ? versions[index] & ~is_outdated : 0),
                       reinterpret_cast<void**>(base_ + relocation.r_offset), slot});
    }
  }
  return found;
}

void* LoadedObject::target_of(const Import& import, std::span<const LoadedObject> objects) const {
  if (is_bound(import)) return *import.slot;
  for (const LoadedObject& object : objects)
    if (void* function = object.definition_of(import.name, import.version)) return function;
  return nullptr;
}

/// An instruction names a slot by its distance, in its last four bytes. Those of calls and jumps
/// begin with 0xff.
std::set<void**> LoadedObject::copied_slots(const std::set<void**>& slots) const {
  constexpr unsigned char operand_form = 0xc7, by_distance = 0x05, call_or_jump = 0xff;
  std::set<void**> copied;
  if (slots.empty()) return copied;
  for (const std::string_view part : contents(PF_R | PF_X)) {
    const auto* code = reinterpret_cast<const unsigned char*>(part.data());
    for (std::size_t at = 2; at + sizeof(std::int32_t) <= part.size(); ++at) {
      if ((code[at - 1] & operand_form) != by_distance || code[at - 2] == call_or_jump) continue;
      std::int32_t distance = 0;
      std::memcpy(&distance, code + at, sizeof distance);
      auto** slot = reinterpret_cast<void**>(address_of(code + at) + sizeof distance + distance);
      if (slots.contains(slot)) copied.insert(slot);
    }
  }
  return copied;
}

/// The head of a DT_GNU_HASH table.
struct LoadedObject::HashTable {
  std::span<const std::uint32_t> buckets() const {
    const auto* filter = reinterpret_cast<const Elf64_Addr*>(this + 1);
    return {reinterpret_cast<const std::uint32_t*>(filter + filter_words), bucket_count};
  }
  bool ends_chain(std::uint32_t symbol) const {
    return (buckets().data()[bucket_count + symbol - first_symbol] & 1) != 0;
  }

  std::uint32_t bucket_count, first_symbol, filter_words, filter_shift;
};

std::vector<std::string_view> LoadedObject::function_names() const {
  std::vector<std::string_view> found;
  const auto* table = dynamic_table<HashTable>(DT_GNU_HASH);
  if (!table) return found;
  const auto* symbols = dynamic_table<Elf64_Sym>(DT_SYMTAB);
  for (std::uint32_t index : table->buckets())
    for (; index != 0; index = table->ends_chain(index) ? 0 : index + 1)
      if (const char* name = dynamic_table<char>(DT_STRTAB) + symbols[index].st_name;
          definition_of(name, {}))
        found.emplace_back(name);
  return found;
}

void* LoadedObject::exported_function(std::string_view name) const {
  const Elf64_Sym* symbol = find_symbol(name, {});
  return symbol ? address_of_symbol(*symbol) : nullptr;
}

void* LoadedObject::definition_of(std::string_view function, std::string_view version) const {
  const Elf64_Sym* symbol = find_symbol(function, version);
  const int type = symbol ? ELF64_ST_TYPE(symbol->st_info) : STT_NOTYPE;
  return type == STT_FUNC || type == STT_GNU_IFUNC ? address_of_symbol(*symbol) : nullptr;
}

void* LoadedObject::address_of_symbol(const Elf64_Sym& symbol) const {
  void* address = pointer_to(base_ + symbol.st_value);
  const bool chooses = ELF64_ST_TYPE(symbol.st_info) == STT_GNU_IFUNC;
  return chooses ? reinterpret_cast<void* (*)()>(address)() : address;
}

/// An empty version stands for the default one.
const Elf64_Sym* LoadedObject::find_symbol(std::string_view name, std::string_view version) const {
  const auto* table = dynamic_table<HashTable>(DT_GNU_HASH);
  if (!table) return nullptr;
  const auto* symbols = dynamic_table<Elf64_Sym>(DT_SYMTAB);
  const auto* names = dynamic_table<char>(DT_STRTAB);
  const auto* versions = dynamic_table<Elf64_Versym>(DT_VERSYM);
  const auto has_version = [&](Elf64_Versym index) {
    if (version.empty()) return (index & is_outdated) == 0;
    const std::string_view own = defined_version(index & ~is_outdated);
    return own.empty() || own == version;
  };

  std::uint32_t hash = 5381;
  for (const unsigned char letter : name) hash = hash * 33 + letter;
  for (std::uint32_t index = table->buckets()[hash % table->bucket_count]; index != 0; ++index) {
    const Elf64_Sym& symbol = symbols[index];
    if (name == names + symbol.st_name && symbol.st_shndx != SHN_UNDEF &&
        (!versions || has_version(versions[index])))
      return &symbol;
    if (table->ends_chain(index)) break;
  }
  return nullptr;
}

bool LoadedObject::redefine(std::string_view name, void* function) const {
  const Elf64_Sym* symbol = find_symbol(name, {});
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
