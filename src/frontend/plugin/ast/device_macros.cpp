#include "frontend/plugin/ast/device_macros.hpp"

#include "frontend/plugin/ast/identifier_uses.hpp"

namespace cliffless::plugin {
namespace {

using namespace clang;

StringRef name_of(StringRef definition) { return definition.split('=').first; }

/// A use of one of these, in any file, calls for a device pass.
SmallVector<StringRef> all_macros() {
  SmallVector<StringRef> macros{device_macro};
  append_range(macros, generic_target_macros);
  for (const TargetMacros target : other_target_macros)
    append_range(macros, llvm::map_range(target, name_of));
  erase_if(macros, [](StringRef name) {
    return llvm::is_contained(widely_tested_macros, std::string_view(name));
  });
  return macros;
}

} // namespace

bool tests_device_macros(Preprocessor& preprocessor) {
  if (!preprocessor.getLangOpts().CPlusPlus || preprocessor.getLangOpts().CUDA) return false;
  const SourceManager& sources = preprocessor.getSourceManager();
  const auto is_in_main_file = [&](StringRef name) {
    return was_lexed(preprocessor, name) &&
           sources.getBufferData(sources.getMainFileID()).contains(name);
  };
  return llvm::any_of(widely_tested_macros, is_in_main_file) ||
         any_of(all_macros(), [&](StringRef name) { return is_used(preprocessor, name); });
}

void precompile_device_macro_tests(Preprocessor& preprocessor) {
  for (const StringRef name : all_macros()) save_use_in_precompiled_header(preprocessor, name);
}

bool precompiled_header_tests_device_macros(Preprocessor& preprocessor) {
  return any_of(all_macros(),
                [&](StringRef name) { return is_used_in_precompiled_header(preprocessor, name); });
}

std::vector<TargetMacros> other_targets_tested(Preprocessor& preprocessor) {
  // The branches that this pass has skipped may be for any of them.
  const bool tests_generic = llvm::any_of(generic_target_macros, [&](StringRef name) {
    const MacroInfo* macro = preprocessor.getMacroInfo(preprocessor.getIdentifierInfo(name));
    return macro && macro->isUsed();
  });
  const auto is_tested = [&](StringRef macro) { return is_used(preprocessor, name_of(macro)); };
  std::vector<TargetMacros> tested;
  for (const TargetMacros target : other_target_macros)
    if (tests_generic || llvm::any_of(target, is_tested)) tested.push_back(target);
  return tested;
}

} // namespace cliffless::plugin
