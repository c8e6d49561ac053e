#include "compiler/interface/compile.hpp"

#include "compiler/interface/constants.hpp"
#include "compiler/ir/llvm_passes.hpp"
#include "compiler/ir/workspace.hpp"
#include "compiler/pipeline.hpp"
#include "compiler/prepare/prepare.hpp"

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

std::string bind_constants(std::string_view bitcode, std::span<const std::string> values) {
  Workspace workspace(bitcode);
  Module& module = workspace.module();
  for (const auto [index, bytes] : enumerate(values))
    if (!bytes.empty())
      module.getNamedGlobal(constant_name(index))
          ->replaceInitializer(ConstantDataArray::getString(module.getContext(), bytes, false));
  return workspace.bitcode();
}

PreparedKernel prepare(std::string_view bitcode) {
  Workspace workspace(bitcode);
  Signature signature = prepare_module(workspace.module());
  workspace.throw_errors();
  return {workspace.bitcode(), std::move(signature)};
}

CompiledKernel compile(const PreparedKernel& prepared, const Facts& facts,
                       const TargetDescription& target, PassSet disabled) {
  Workspace workspace(prepared.bitcode);
  Kernel kernel(workspace.module(), prepared.signature, facts, target, disabled,
                machine_for(target));
  run_pipeline(kernel);
  std::string code = generate_code(kernel.module, kernel.machine, !kernel.is_simd());
  workspace.throw_errors();
  return {std::move(code), kernel.plan, std::move(kernel.remarks)};
}

} // namespace cliffless
