#include "frontend/plugin/image/externals.hpp"

#include "frontend/plugin/ir/markers.hpp"
#include "frontend/plugin/ir/restrictions.hpp"

namespace cliffless::plugin {
namespace {

using namespace llvm;

/// Every file that calls an inline or static function has its body.
bool is_exported(const Function& function) {
  return function.hasFnAttribute(external_marker) && !function.isDeclaration() &&
         !function.isDiscardableIfUnused();
}

/// Null after an error.
GlobalVariable* export_function(Function& function, Module& host) {
  const std::string symbol = (external_prefix + function.getName()).str();
  KernelModule code = clone_kernel({{symbol, &function}});
  if (!check_restrictions(code)) return nullptr;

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

SmallVector<EmbeddedImage, 0> export_externals(Module& code, Module& host) {
  SmallVector<EmbeddedImage, 0> exported;
  for (Function& function : code)
    if (GlobalVariable* image = is_exported(function) ? export_function(function, host) : nullptr)
      exported.push_back({image, {{item_entry, &function}}});
  return exported;
}

} // namespace cliffless::plugin
