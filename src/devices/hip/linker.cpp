// Links one object that has one kernel and imports nothing, which spares us lld's 130 MB.
//
// The result is a shared object whose addresses equal its file offsets:
//
//   readable      headers  .note  .dynsym  .hash  .dynstr  .rela.dyn
//   executable    .text
//   writable      all constants and variables, with the kernel's descriptor;  .dynamic
//   not loaded    .symtab  .strtab  .shstrtab
//
// Code reaches data by its distance, so only the pointers in data are left to the loader. ROCr's
// (runtime/hsa-runtime/loader/executable.cpp) copies all segments into one allocation, finds the
// descriptor by its symbol in either table, and applies the relocations of a section with no
// target. Before that, HIP (clr's rocclr/elf/elf.cpp) refuses a file with no section named .strtab.
#include "devices/hip/linker.hpp"

#include "support/error.hpp"

#include <llvm/ADT/StringExtras.h>
#include <llvm/BinaryFormat/MsgPackDocument.h>
#include <llvm/Object/ELF.h>

#include <bit>
#include <cstring>
#include <map>

namespace cliffless::hip {
namespace {

using namespace llvm::ELF;
using llvm::StringRef;
using ElfFile = llvm::object::ELF64LEFile;
using llvm::msgpack::DocNode;

constexpr char note_owner[8] = "AMDGPU";
constexpr std::uint64_t page_bytes = 4096;

[[noreturn]] void refuse(const std::string& reason) {
  throw Error(Error::Kind::build, "cannot link the kernel for an AMD GPU: " + reason);
}

template <typename T> T checked(llvm::Expected<T> value) {
  if (!value) refuse(toString(value.takeError()));
  return std::move(*value);
}

template <typename T> std::string bytes_of(const std::vector<T>& values) {
  return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T)};
}

ElfFile parse(std::string_view code) {
  const ElfFile file = checked(ElfFile::create(code));
  if (!file.getHeader().checkMagic() || file.getHeader().e_machine != EM_AMDGPU)
    refuse("it is no AMDGPU object");
  return file;
}

/// The note that describes the kernel to HIP. It refers to the file's bytes.
class Metadata {
public:
  explicit Metadata(const ElfFile& file) {
    for (const auto& section : checked(file.sections())) {
      if (section.sh_type != SHT_NOTE) continue;
      llvm::Error error = llvm::Error::success();
      for (const auto& note : file.notes(section, error))
        if (note.getType() == NT_AMDGPU_METADATA)
          document_.readFromBlob(note.getDescAsStringRef(4), /*Multi=*/false);
      if (error) refuse(toString(std::move(error)));
    }
  }

  DocNode& root() { return document_.getRoot(); }
  DocNode& kernel() {
    DocNode& kernels = member(root(), "amdhsa.kernels", llvm::msgpack::Type::Array);
    if (kernels.getArray().size() != 1) refuse("it must have one kernel");
    return kernels.getArray()[0];
  }

  static DocNode& member(DocNode& map, StringRef key, llvm::msgpack::Type type) {
    if (map.isEmpty() || !map.isMap() || map.getMap()[key].isEmpty() ||
        map.getMap()[key].getKind() != type)
      refuse("its metadata lacks " + key.str());
    return map.getMap()[key];
  }
  static std::string text(DocNode& map, StringRef key) {
    return member(map, key, llvm::msgpack::Type::String).getString().str();
  }
  static std::uint32_t number(DocNode& map, StringRef key) {
    return member(map, key, llvm::msgpack::Type::UInt).getUInt();
  }

  /// The whole note, for a kernel of this name.
  std::string renamed(const std::string& name) {
    kernel().getMap()[".name"] = document_.getNode(name, /*Copy=*/true);
    kernel().getMap()[".symbol"] = document_.getNode(name + ".kd", /*Copy=*/true);
    std::string blob;
    document_.writeToBlob(blob);
    const Elf64_Nhdr header{std::uint32_t(std::strlen(note_owner) + 1), std::uint32_t(blob.size()),
                            NT_AMDGPU_METADATA};
    blob.resize(round_up(blob.size(), 4));
    return bytes_of(std::vector{header}) + std::string(note_owner, sizeof note_owner) + blob;
  }

private:
  llvm::msgpack::Document document_;
};

/// The sections of the result, in order.
enum Section : std::uint16_t {
  note = 1,
  dynamic_symbols,
  hash,
  dynamic_strings,
  relocations,
  text,
  data,
  dynamic,
  symbols,
  strings,
  section_names,
  section_count,
};

constexpr std::size_t segment_count = 6, symbol_count = 3;

class Linker {
public:
  Linker(std::string_view object, const std::string& name)
      : input_(parse(object)), sections_(checked(input_.sections())),
        image_(sizeof(Elf64_Ehdr) + segment_count * sizeof(Elf64_Phdr), '\0') {
    if (input_.getHeader().e_type != ET_REL) refuse("it is linked already");
    Metadata metadata(input_);
    const std::string old_name = Metadata::text(metadata.kernel(), ".name");
    const std::string symbol_names = '\0' + name + '\0' + name + ".kd" + '\0';
    const std::string symbol_room(symbol_count * sizeof(Elf64_Sym), '\0');

    add(note, ".note", plain(SHT_NOTE, SHF_ALLOC, 4), metadata.renamed(name));
    add(dynamic_symbols, ".dynsym", symbol_table(SHT_DYNSYM, SHF_ALLOC, dynamic_strings),
        symbol_room);
    // One bucket, whose chain has both symbols.
    add(hash, ".hash", table(SHT_HASH, SHF_ALLOC, dynamic_symbols, 4),
        bytes_of<std::uint32_t>({1, symbol_count, 2, 0, 0, 1}));
    add(dynamic_strings, ".dynstr", plain(SHT_STRTAB, SHF_ALLOC, 1), symbol_names);
    add(relocations, ".rela.dyn", table(SHT_RELA, SHF_ALLOC, dynamic_symbols, sizeof(Elf64_Rela)),
        std::string(count_pointers() * sizeof(Elf64_Rela), '\0'));
    // ROCr cannot read an empty section of relocations.
    if (count_pointers() == 0) headers_[relocations].sh_type = SHT_PROGBITS;
    gather(text, ".text", SHF_EXECINSTR);
    gather(data, ".data", SHF_WRITE);
    add(dynamic, ".dynamic",
        table(SHT_DYNAMIC, SHF_ALLOC | SHF_WRITE, dynamic_strings, sizeof(Elf64_Dyn)),
        dynamic_entries());

    const std::string exports = bytes_of<Elf64_Sym>(
        {{}, exported(old_name, 1, text), exported(old_name + ".kd", name.size() + 2, data)});
    fill(dynamic_symbols, exports);
    add(symbols, ".symtab", symbol_table(SHT_SYMTAB, 0, strings), exports);
    add(strings, ".strtab", plain(SHT_STRTAB, 0, 1), symbol_names);
    fill(relocations, bytes_of(relocate()));
    add(section_names, ".shstrtab", plain(SHT_STRTAB, 0, 1), names_ + ".shstrtab" + '\0');
    write_headers();
  }

  std::string result() && { return std::move(image_); }

private:
  using InputSection = ElfFile::Elf_Shdr;
  using InputSymbol = ElfFile::Elf_Sym;

  static Elf64_Shdr plain(Elf64_Word type, Elf64_Xword flags, Elf64_Xword alignment) {
    Elf64_Shdr header{};
    header.sh_type = type;
    header.sh_flags = flags;
    header.sh_addralign = alignment;
    return header;
  }

  static Elf64_Shdr table(Elf64_Word type, Elf64_Xword flags, Section link, Elf64_Xword entry) {
    Elf64_Shdr header = plain(type, flags, std::min<Elf64_Xword>(entry, 8));
    header.sh_link = link;
    header.sh_entsize = entry;
    return header;
  }

  static Elf64_Shdr symbol_table(Elf64_Word type, Elf64_Xword flags, Section names) {
    Elf64_Shdr header = table(type, flags, names, sizeof(Elf64_Sym));
    header.sh_info = 1; // The first that is not local.
    return header;
  }

  std::uint64_t append(std::string_view bytes, std::uint64_t alignment) {
    const std::uint64_t start = round_up(image_.size(), std::max<std::uint64_t>(alignment, 1));
    image_.resize(start);
    image_ += bytes;
    return start;
  }

  void add(Section section, const char* name, Elf64_Shdr header, std::string_view bytes) {
    header.sh_name = names_.size();
    names_.append(name, std::strlen(name) + 1);
    header.sh_offset = append(bytes, header.sh_addralign);
    header.sh_addr = header.sh_flags & SHF_ALLOC ? header.sh_offset : 0;
    header.sh_size = bytes.size();
    headers_[section] = header;
  }

  void fill(Section section, std::string_view bytes) {
    image_.replace(headers_[section].sh_offset, bytes.size(), bytes);
  }

  static bool is_loaded(const InputSection& section) {
    return section.sh_flags & SHF_ALLOC && section.sh_type != SHT_NOTE;
  }

  /// Joins all sections of code, or all of data.
  void gather(Section section, const char* name, Elf64_Xword flags) {
    add(section, name, plain(SHT_PROGBITS, SHF_ALLOC | flags, page_bytes), {});
    for (const auto& [index, input] : llvm::enumerate(sections_)) {
      if (!is_loaded(input) || (input.sh_flags ^ flags) & SHF_EXECINSTR) continue;
      addresses_[index] =
          input.sh_type == SHT_NOBITS
              ? append(std::string(input.sh_size, '\0'), input.sh_addralign)
              : append(toStringRef(checked(input_.getSectionContents(input))), input.sh_addralign);
    }
    headers_[section].sh_size = image_.size() - headers_[section].sh_offset;
  }

  const InputSection& input_symbols() const {
    const auto* found = llvm::find_if(
        sections_, [](const InputSection& section) { return section.sh_type == SHT_SYMTAB; });
    if (found == sections_.end()) refuse("it has no symbols");
    return *found;
  }

  StringRef name_of(const InputSymbol& symbol) const {
    return checked(symbol.getName(checked(input_.getStringTableForSymtab(input_symbols()))));
  }

  std::uint64_t address_of(const InputSymbol& symbol) const {
    const auto section = addresses_.find(symbol.st_shndx);
    if (section == addresses_.end()) refuse(name_of(symbol).str() + " is undefined");
    return section->second + symbol.st_value;
  }

  Elf64_Sym exported(const std::string& old_name, std::uint32_t name, Section section) const {
    for (const InputSymbol& symbol : checked(input_.symbols(&input_symbols())))
      if (name_of(symbol) == old_name)
        return {name, symbol.st_info, symbol.st_other, section, address_of(symbol), symbol.st_size};
    refuse(old_name + " is undefined");
  }

  /// Calls `visit` with each relocation of a loaded section, and the index of that section.
  void for_each_relocation(const auto& visit) const {
    for (const InputSection& section : sections_) {
      if (section.sh_type == SHT_REL) refuse("its relocations have no addends");
      if (section.sh_type == SHT_RELA && is_loaded(*checked(input_.getSection(section.sh_info))))
        for (const auto& relocation : checked(input_.relas(section)))
          visit(relocation, section.sh_info);
    }
  }

  std::size_t count_pointers() const {
    std::size_t count = 0;
    for_each_relocation([&](const ElfFile::Elf_Rela& relocation, unsigned) {
      count += relocation.getType(false) == R_AMDGPU_ABS64;
    });
    return count;
  }

  /// Returns those that are left to the loader.
  std::vector<Elf64_Rela> relocate() {
    std::vector<Elf64_Rela> left;
    for_each_relocation([&](const ElfFile::Elf_Rela& relocation, unsigned section) {
      const InputSymbol* symbol = checked(input_.getRelocationSymbol(relocation, &input_symbols()));
      if (!symbol) refuse("a relocation has no symbol");
      const std::uint64_t place = addresses_.at(section) + relocation.r_offset;
      const std::uint64_t address = address_of(*symbol) + relocation.r_addend;
      const auto write = [&](auto value) {
        if (relocation.r_offset + sizeof value > sections_[section].sh_size)
          refuse("a relocation lies outside its section");
        std::memcpy(&image_[place], &value, sizeof value);
      };
      switch (const std::uint32_t type = relocation.getType(false)) {
      case R_AMDGPU_REL32:
      case R_AMDGPU_REL32_LO: return write(std::uint32_t(address - place));
      case R_AMDGPU_REL32_HI: return write(std::uint32_t((address - place) >> 32));
      case R_AMDGPU_REL64: return write(address - place);
      case R_AMDGPU_ABS64:
        return left.push_back({place, R_AMDGPU_RELATIVE64, Elf64_Sxword(address)});
      default: refuse("it has a relocation " + input_.getRelocationTypeName(type).str());
      }
    });
    return left;
  }

  std::string dynamic_entries() const {
    return bytes_of<Elf64_Dyn>({{DT_SYMTAB, {headers_[dynamic_symbols].sh_addr}},
                                {DT_SYMENT, {sizeof(Elf64_Sym)}},
                                {DT_HASH, {headers_[hash].sh_addr}},
                                {DT_STRTAB, {headers_[dynamic_strings].sh_addr}},
                                {DT_STRSZ, {headers_[dynamic_strings].sh_size}},
                                {DT_RELA, {headers_[relocations].sh_addr}},
                                {DT_RELASZ, {headers_[relocations].sh_size}},
                                {DT_RELAENT, {sizeof(Elf64_Rela)}},
                                {DT_NULL, {}}});
  }

  void write_headers() {
    const auto start = [&](Section section) { return headers_[section].sh_offset; };
    const auto end = [&](Section section) { return start(section) + headers_[section].sh_size; };
    const auto segment = [](Elf64_Word type, Elf64_Word flags, Elf64_Off from, Elf64_Off to,
                            Elf64_Xword alignment) {
      return Elf64_Phdr{type, flags, from, from, from, to - from, to - from, alignment};
    };
    const std::vector segments = {
        segment(PT_PHDR, PF_R, sizeof(Elf64_Ehdr),
                sizeof(Elf64_Ehdr) + segment_count * sizeof(Elf64_Phdr), 8),
        segment(PT_LOAD, PF_R, 0, end(relocations), page_bytes),
        segment(PT_LOAD, PF_R | PF_X, start(text), end(text), page_bytes),
        segment(PT_LOAD, PF_R | PF_W, start(data), end(dynamic), page_bytes),
        segment(PT_DYNAMIC, PF_R | PF_W, start(dynamic), end(dynamic), 8),
        segment(PT_NOTE, PF_R, start(note), end(note), 4)};

    // The chip, its features and the version of the code object stay as they are.
    auto header = std::bit_cast<Elf64_Ehdr>(input_.getHeader());
    header.e_type = ET_DYN;
    header.e_phoff = sizeof header;
    header.e_phentsize = sizeof(Elf64_Phdr);
    header.e_phnum = segments.size();
    header.e_shoff = append(bytes_of(headers_), 8);
    header.e_shnum = headers_.size();
    header.e_shstrndx = section_names;
    const std::string front = bytes_of(std::vector{header}) + bytes_of(segments);
    image_.replace(0, front.size(), front);
  }

  const ElfFile input_;
  const llvm::ArrayRef<InputSection> sections_;
  std::map<std::size_t, std::uint64_t> addresses_; ///< Of the loaded ones, by their indices.
  std::string image_, names_{'\0'};
  std::vector<Elf64_Shdr> headers_{section_count};
};

} // namespace

std::string link(std::string_view object, const std::string& kernel_name) {
  return Linker(object, kernel_name).result();
}

KernelMetadata metadata_of(std::string_view code) {
  Metadata metadata(parse(code));
  DocNode& kernel = metadata.kernel();
  std::vector<KernelMetadata::Parameter> parameters;
  for (DocNode& each : Metadata::member(kernel, ".args", llvm::msgpack::Type::Array).getArray())
    parameters.push_back({Metadata::number(each, ".offset"), Metadata::number(each, ".size")});
  return {.name = Metadata::text(kernel, ".name"),
          .target = Metadata::text(metadata.root(), "amdhsa.target"),
          .parameters = std::move(parameters),
          .most_threads = Metadata::number(kernel, ".max_flat_workgroup_size"),
          .wavefront_size = Metadata::number(kernel, ".wavefront_size"),
          .static_local_bytes = Metadata::number(kernel, ".group_segment_fixed_size"),
          .private_bytes = Metadata::number(kernel, ".private_segment_fixed_size"),
          .vector_registers = Metadata::number(kernel, ".vgpr_count")};
}

} // namespace cliffless::hip
