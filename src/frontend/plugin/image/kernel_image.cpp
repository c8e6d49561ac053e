#include "frontend/plugin/image/kernel_image.hpp"

#include "compiler/interface/constants.hpp"
#include "compiler/interface/source_marks.hpp"
#include "frontend/plugin/image/device_values.hpp"
#include "frontend/plugin/ir/diagnostics.hpp"

#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Bitcode/BitcodeWriter.h>
#include <llvm/IR/Constants.h>
#include <llvm/IR/DebugInfo.h>
#include <llvm/IR/Instructions.h>
#include <llvm/Support/xxhash.h>

#include <set>

namespace cliffless::plugin {
namespace {

using namespace llvm;

/// Replaces each call of __cliffless_constant by the kernel's copy of the specialization_id, and
/// gives those copies the names by which a launch finds them. Returns the host's ids, in the order
/// of those names.
SmallVector<Constant*> name_specialization_ids(Module& kernel, Module& host) {
  SmallVector<Constant*> ids;
  Function* callee = kernel.getFunction("__cliffless_constant");
  if (!callee) return ids;
  for (User* user : make_early_inc_range(callee->users())) {
    auto* call = cast<CallInst>(user);
    auto* copy = cast<GlobalVariable>(call->getArgOperand(0));
    if (!copy->getName().starts_with(constant_prefix)) {
      // If only the device pass names it, the host can set it only in a file that defines it too.
      ids.push_back(host.getOrInsertGlobal(copy->getName(), copy->getValueType(), [&] {
        return new GlobalVariable(host, copy->getValueType(), /*isConstant=*/true,
                                  GlobalValue::ExternalWeakLinkage, nullptr, copy->getName());
      }));
      copy->setName(constant_name(ids.size() - 1));
    }
    call->replaceAllUsesWith(copy);
    call->eraseFromParent();
  }
  callee->eraseFromParent();
  return ids;
}

/// Mangled names count the lambdas that came before. The source lines keep the readable names.
void erase_names(Module& kernel) {
  for (GlobalValue& global : kernel.global_values())
    if (global.hasLocalLinkage() && !global.getName().starts_with(constant_prefix))
      global.setName("");
}

std::string full_path(const DIScope& scope) {
  if (sys::path::is_absolute(scope.getFilename()) || scope.getDirectory().empty())
    return scope.getFilename().str();
  return (scope.getDirectory() + "/" + scope.getFilename()).str();
}

/// Takes the folders out of the source lines. Returns the paths of the program's own files.
std::set<std::string> strip_folders(Module& kernel) {
  DebugInfoFinder finder;
  finder.processModule(kernel);
  std::set<std::string> paths;
  for (DISubprogram* function : finder.subprograms()) {
    if (!is_in_library(*function)) paths.insert(full_path(*function));
    DIFile* file = DIFile::get(kernel.getContext(), short_path(*function), "");
    const DIFile* old_file = function->getFile();
    for (unsigned i = 0; i < function->getNumOperands(); ++i)
      if (function->getOperand(i) == old_file) function->replaceOperandWith(i, file);
  }
  return paths;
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

} // namespace

GlobalVariable* add_constant(Module& host, Constant* value, StringRef name) {
  auto* variable = new GlobalVariable(host, value->getType(), /*isConstant=*/true,
                                      GlobalValue::PrivateLinkage, value, name);
  variable->setAlignment(Align(8));
  return variable;
}

SmallVector<Constant*> imports_of(const Module& kernel, Module& host) {
  SmallVector<Constant*> imports;
  for (const Function& function : kernel)
    if (function.isDeclaration() && function.getName().starts_with(external_prefix))
      imports.push_back(
          host.getOrInsertGlobal(function.getName(), Type::getInt8Ty(host.getContext())));
  return imports;
}

GlobalVariable* embed_image(KernelModule kernel, const KernelAttributes& attributes, Module& host,
                            StringRef title) {
  const std::string name =
      (short_path(*kernel.user_source) + ":" + Twine(kernel.user_source->getLine())).str();
  const std::string sources = join(strip_folders(*kernel.module), "\n");
  SmallVector<Constant*> constants = name_specialization_ids(*kernel.module, host);
  const std::size_t id_count = constants.size();
  add_device_values(*kernel.module, host, constants);
  erase_names(*kernel.module);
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
    return add_constant(host, ConstantDataArray::getString(context, value), symbol);
  };
  auto* pointer = PointerType::getUnqual(context);
  const auto list = [&](ArrayRef<Constant*> addresses, StringRef symbol) -> Constant* {
    if (addresses.empty()) return ConstantPointerNull::get(pointer);
    return add_constant(host, ConstantStruct::getAnon(addresses), symbol);
  };
  const SmallVector<Constant*> imports = imports_of(*kernel.module, host);
  // The fields of cliffless::KernelImage.
  Constant* fields = ConstantStruct::getAnon({
      add_constant(host, array(bytes), "cliffless.bitcode"),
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
      integer(std::uint64_t{constants.size() - id_count}),
      list(map_to_vector(attributes.arguments,
                         [&](auto number) -> Constant* { return integer(number); }),
           "cliffless.arguments"),
      integer(std::uint64_t{attributes.arguments.size() / 2}),
  });
  GlobalVariable* image = add_constant(host, fields, "cliffless.image");
  image->setConstant(false); // The runtime writes its slot.
  return image;
}

} // namespace cliffless::plugin
