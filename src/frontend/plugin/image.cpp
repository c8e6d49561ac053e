#include "frontend/plugin/image.hpp"

#include "compiler/interface/constants.hpp"
#include "compiler/interface/source_marks.hpp"
#include "frontend/plugin/constants.hpp"
#include "frontend/plugin/externals.hpp"
#include "frontend/plugin/source.hpp"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Bitcode/BitcodeWriter.h>
#include <llvm/IR/Constants.h>
#include <llvm/IR/DebugInfo.h>
#include <llvm/Support/xxhash.h>

#include <set>

namespace cliffless::extract {
namespace {

using namespace llvm;

/// Mangled names count the lambdas that came before. The source lines keep the readable names.
void erase_names(Module& kernel) {
  for (GlobalValue& global : kernel.global_values())
    if (global.hasLocalLinkage() && !global.getName().starts_with(constant_prefix))
      global.setName("");
}

std::string user_sources(const Module& kernel) {
  DebugInfoFinder finder;
  finder.processModule(kernel);
  std::set<std::string> paths;
  for (const DISubprogram* function : finder.subprograms())
    if (!is_in_library(*function)) paths.insert(full_path(*function));
  return join(paths, "\n");
}

void shorten_paths(Module& kernel) {
  DebugInfoFinder finder;
  finder.processModule(kernel);
  for (DISubprogram* function : finder.subprograms()) {
    DIFile* file = DIFile::get(kernel.getContext(), short_path(*function), "");
    const DIFile* old_file = function->getFile();
    for (unsigned i = 0; i < function->getNumOperands(); ++i)
      if (function->getOperand(i) == old_file) function->replaceOperandWith(i, file);
  }
}

SmallVector<char, 0> write_bitcode(const Module& kernel) {
  // Types belong to the host too, and their names are numbered across its whole module.
  std::vector<std::pair<StructType*, std::string>> names;
  for (StructType* type : kernel.getIdentifiedStructTypes()) {
    names.emplace_back(type, type->getName());
    type->setName("");
  }
  SmallVector<char, 0> bitcode;
  BitcodeWriter writer(bitcode);
  writer.writeModule(kernel);
  writer.writeStrtab();
  for (const auto& [type, name] : names) type->setName(name);
  return bitcode;
}

GlobalVariable* add_global(Module& host, Constant* value, bool is_constant, const Twine& name) {
  auto* variable = new GlobalVariable(host, value->getType(), is_constant,
                                      GlobalValue::PrivateLinkage, value, name);
  variable->setAlignment(Align(8));
  return variable;
}

} // namespace

GlobalVariable* embed_image(Kernel kernel, const KernelAttributes& attributes, Module& host,
                            StringRef title) {
  const std::string name =
      (short_path(*kernel.user_source) + ":" + Twine(kernel.user_source->getLine())).str();
  const std::string sources = user_sources(*kernel.module);
  const SmallVector<Constant*> constants = name_constants(*kernel.module, host);
  erase_names(*kernel.module);
  shorten_paths(*kernel.module);
  const SmallVector<char, 0> bitcode = write_bitcode(*kernel.module);
  const ArrayRef<std::uint8_t> bytes = arrayRefFromStringRef({bitcode.data(), bitcode.size()});
  const XXH128_hash_t hash = xxh3_128bits(bytes);

  LLVMContext& context = host.getContext();
  const auto array = [&](const auto& elements) {
    return ConstantDataArray::get(context, elements);
  };
  const auto integer = [&](auto value) {
    return ConstantInt::get(Type::getIntNTy(context, 8 * sizeof value), value);
  };
  const auto text = [&](StringRef value, StringRef symbol) {
    return add_global(host, ConstantDataArray::getString(context, value), true, symbol);
  };
  auto* pointer = PointerType::getUnqual(context);
  const auto list = [&](ArrayRef<Constant*> addresses, StringRef symbol) -> Constant* {
    if (addresses.empty()) return ConstantPointerNull::get(pointer);
    return add_global(host, ConstantStruct::getAnon(addresses), true, symbol);
  };
  const SmallVector<Constant*> imports = imports_of(*kernel.module, host);
  // The fields of cliffless::KernelImage.
  Constant* image = ConstantStruct::getAnon({
      add_global(host, array(bytes), true, "cliffless.bitcode"),
      integer(std::uint64_t{bytes.size()}),
      array(std::array{hash.low64, hash.high64}),
      text(name, "cliffless.name"),
      array(attributes.work_group_size),
      integer(attributes.sub_group_size),
      ConstantPointerNull::get(pointer),
      integer(attributes.aspects.value_or(0)),
      list(imports, "cliffless.imports"),
      integer(std::uint64_t{imports.size()}),
      text(title, "cliffless.title"),
      text(sources, "cliffless.sources"),
      list(constants, "cliffless.constants"),
      integer(std::uint64_t{constants.size()}),
  });
  return add_global(host, image, false, "cliffless.image");
}

} // namespace cliffless::extract
