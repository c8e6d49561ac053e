#include "frontend/plugin/externals.hpp"

#include "frontend/plugin/check.hpp"
#include "frontend/plugin/image.hpp"

namespace cliffless::extract {
namespace {

using namespace llvm;

constexpr StringRef mark = "cliffless-external";

/// Every file that calls an inline or static function has its body.
bool is_exported(const Function& function) {
  return is_marked_external(function) && !function.isDeclaration() &&
         !function.isDiscardableIfUnused();
}

/// Null after an error.
GlobalVariable* export_function(Function& function, Module& host) {
  const std::string symbol = (external_prefix + function.getName()).str();
  Kernel code = copy_kernel({{symbol, &function}});
  if (!check_kernel(code)) return nullptr;

  GlobalVariable* image = embed_image(std::move(code), {}, host);
  if (GlobalVariable* declared = host.getNamedGlobal(symbol)) {
    declared->replaceAllUsesWith(image);
    declared->eraseFromParent();
  }
  image->setName(symbol);
  image->setDSOLocal(false);
  image->setLinkage(function.getLinkage());
  image->setVisibility(function.getVisibility());
  return image;
}

} // namespace

void mark_external(Function& function) { function.addFnAttr(mark); }
bool is_marked_external(const Function& function) { return function.hasFnAttribute(mark); }

SmallVector<Extracted, 0> export_externals(Module& code, Module& host) {
  SmallVector<Extracted, 0> exported;
  for (Function& function : code)
    if (GlobalVariable* image = is_exported(function) ? export_function(function, host) : nullptr)
      exported.push_back({image, {{"cliffless.item", &function}}});
  return exported;
}

SmallVector<Constant*> imports_of(const Module& kernel, Module& host) {
  SmallVector<Constant*> imports;
  for (const Function& function : kernel)
    if (function.isDeclaration() && function.getName().starts_with(external_prefix))
      imports.push_back(
          host.getOrInsertGlobal(function.getName(), Type::getInt8Ty(host.getContext())));
  return imports;
}

} // namespace cliffless::extract
