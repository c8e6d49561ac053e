// Ends a work-item that fails, on a device whose traps are missing or would end the process.
//
//   __cliffless_assert_fail(...)     =>     print(...);  report();  return
//   llvm.trap()                      =>     report();  return
#include "compiler/lowering/lowering.hpp"

#include "compiler/ir/item_function.hpp"
#include "compiler/ir/output.hpp"

#include <llvm/Transforms/Utils/Local.h>

using namespace llvm;

namespace cliffless {

void return_at_failures(Module& module,
                        function_ref<void(IRBuilderBase&, StringRef, ArrayRef<Value*>)> print,
                        function_ref<void(IRBuilderBase&)> report) {
  const auto fail_at = [&](CallInst& call) -> Value* {
    IRBuilder<> b(&call);
    report(b);
    BasicBlock* block = call.getParent();
    changeToUnreachable(call.getNextNode());
    block->getTerminator()->eraseFromParent();
    ReturnInst::Create(call.getContext(), block);
    return nullptr;
  };
  lower_calls(module, assert_fail_name, [&](CallInst& call) {
    IRBuilder<> b(&call);
    const SmallVector<Value*> operands(call.args());
    print(b, "%s:%u: %s: Assertion `%s` failed.\n",
          {operands[1], operands[2], operands[3], operands[0]});
    return fail_at(call);
  });
  for (const StringRef trap : trap_names) lower_calls(module, trap, fail_at);
}

} // namespace cliffless
