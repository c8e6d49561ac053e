#include "extract/externals.hpp"

#include "extract/check.hpp"
#include "extract/image.hpp"

namespace cliffless::extract {
namespace {

using namespace llvm;

constexpr StringRef mark = "cliffless-external";

/// Every file that calls an inline or static function has its body.
bool is_exported(const Function& function) {
  return is_marked_external(function) && !function.isDeclaration() &&
         !function.isDiscardableIfUnused();
}

void export_function(Function& function) {
  Module& host = *function.getParent();
  const std::string symbol = (external_prefix + function.getName()).str();
  Kernel code = copy_kernel({{symbol, &function}});
  if (!check_kernel(code)) return;

  GlobalVariable* image = embed_image(std::move(code), {}, host);
  if (GlobalVariable* declared = host.getNamedGlobal(symbol)) {
    declared->replaceAllUsesWith(image);
    declared->eraseFromParent();
  }
  image->setName(symbol);
  image->setDSOLocal(false);
  image->setLinkage(function.getLinkage());
  image->setVisibility(function.getVisibility());
}

} // namespace

void mark_external(Function& function) { function.addFnAttr(mark); }
bool is_marked_external(const Function& function) { return function.hasFnAttribute(mark); }

void export_externals(Module& host) {
  for (Function& function : host)
    if (is_exported(function)) export_function(function);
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
