// Makes a kernel that checks itself out of one that is not yet optimised, so that every access is
// still there, on its own line. The result goes through the optimizer like any other kernel.
#include "compiler/builtins/bitcode.hpp"
#include "compiler/checks/check_builder.hpp"
#include "compiler/checks/markers.hpp"
#include "compiler/ir/llvm_passes.hpp"
#include "compiler/ir/workspace.hpp"
#include "compiler/math/calls.hpp"
#include "compiler/math/math.hpp"
#include "compiler/passes/passes.hpp"
#include "compiler/prepare/prepare.hpp"

#include <llvm/IR/InstIterator.h>

using namespace llvm;

namespace cliffless {
namespace {

/// Whether it can see what the host writes while the kernel runs.
bool may_observe_host(Instruction* access) {
  constexpr std::uint64_t system_scope = 4;
  const Use* address = address_of(*access);
  if (!address || access->use_empty()) return false;
  const CallInst* scoped = as_call_of(*address, "__cliffless_scoped");
  const auto* scope = scoped ? dyn_cast<ConstantInt>(scoped->getArgOperand(1)) : nullptr;
  return access->isVolatile() || (access->isAtomic() && (!scope || scope->equalsInt(system_scope)));
}

} // namespace

check::CheckedCode check::add_checks(std::string_view bitcode, Barriers barriers) {
  Workspace workspace(bitcode);
  Module& module = workspace.module();
  hide_all_but_entry_points(module);
  canonicalize_math(module);
  expand_markers(module);
  inline_everything(module);
  lower_group_statics(*module.getFunction("cliffless.item"));

  CheckedCode checked;
  for (Function& entry : module) {
    if (entry.isDeclaration() || entry.hasLocalLinkage()) continue;
    run_passes(entry, "sroa<preserve-cfg>,unreachableblockelim", nullptr);
    const SmallVector<Instruction*> code(make_pointer_range(instructions(entry)));
    checked.may_wait_for_host |= any_of(code, may_observe_host);
    CheckBuilder builder(entry, checked.sites);
    check_accesses(builder, code);
    if (barriers == Barriers::checked) check_barriers(builder, code);
  }
  erase_markers(module);
  checked.bitcode = workspace.bitcode();
  return checked;
}

void link_checks(Kernel& kernel) {
  const auto is_check = [](const Function& function) {
    return function.getName().starts_with("cliffless_check_");
  };
  if (any_of(kernel.module, is_check))
    link_math_library(kernel.module, checks_bitcode(), "the checks");
}

} // namespace cliffless
