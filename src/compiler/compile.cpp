#include "compiler/interface/compile.hpp"

#include "compiler/interface/constants.hpp"
#include "compiler/ir/workspace.hpp"
#include "compiler/pipeline.hpp"
#include "compiler/prepare/prepare.hpp"
#include "compiler/target_list.hpp"

#include <llvm/Linker/Linker.h>

using namespace llvm;

namespace cliffless {

std::string link_images(std::span<const std::string_view> parts) {
  Workspace workspace(parts.front());
  Linker linker(workspace.module());
  for (const std::string_view part : parts.subspan(1)) linker.linkInModule(workspace.parse(part));
  workspace.throw_errors();
  return workspace.bitcode();
}

std::string bind_constants(std::string_view bitcode, std::span<const ConstantBinding> bindings) {
  Workspace workspace(bitcode);
  Module& module = workspace.module();
  for (const auto [index, binding] : enumerate(bindings)) {
    GlobalVariable& constant = *module.getNamedGlobal(constant_name(index));
    if (binding.offset_in_closure != 0)
      mark_passed(constant, binding.offset_in_closure);
    else if (!binding.bytes.empty())
      constant.replaceInitializer(
          ConstantDataArray::getString(module.getContext(), binding.bytes, false));
  }
  return workspace.bitcode();
}

std::string require_sub_group_size(std::string_view bitcode, std::uint32_t size) {
  Workspace workspace(bitcode);
  workspace.module().setModuleFlag(Module::Error, "cliffless.sub_group_size", size);
  return workspace.bitcode();
}

std::string require_spread_groups(std::string_view bitcode, std::uint32_t local_bytes) {
  Workspace workspace(bitcode);
  workspace.module().setModuleFlag(Module::Error, spread_flag, local_bytes);
  return workspace.bitcode();
}

PreparedKernel prepare(std::string_view bitcode) {
  Workspace workspace(bitcode);
  Signature signature = prepare_module(workspace.module());
  workspace.throw_errors();
  return {workspace.bitcode(), std::move(signature)};
}

CompiledKernel compile(const PreparedKernel& prepared, const Facts& facts,
                       const TargetDescription& description, PassSet disabled) {
  Workspace workspace(prepared.bitcode);
  const std::unique_ptr<Target> target = create_target(description);
  Kernel kernel(workspace.module(), prepared.signature, facts, *target, disabled);
  run_pipeline(kernel);
  std::string code = target->emit(kernel.module, Target::Format::loadable);
  workspace.throw_errors();
  return {std::move(code), kernel.plan, std::move(kernel.remarks), target->code_extension.str()};
}

} // namespace cliffless
