// Runs neighbouring work-items as the lanes of one vector.
//
//   item(x) {                          item(x, count) {
//     v = load a[x]                      v = load <8 x float> a[x]
//     if (v > 0) store b[x], v    =>     masked store b[x], v, v > 0
//
// Work-items are independent between barriers, so this needs no alias analysis, and it never gives
// up: what has no vector form runs once for each active lane. `count` is the number of lanes that
// hold a work-item.
#include "compiler/widen/widen.hpp"

#include "compiler/analysis/accesses.hpp"

#include <llvm/IR/DebugInfo.h>
#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/Cloning.h>

using namespace llvm;

namespace cliffless {
namespace {

void remark_on_gathers(Kernel& kernel, Function& body) {
  const LaneShapes shapes(body, kernel.lanes);
  for (Instruction* access : loads_and_stores(body)) {
    if (shapes[*address_of(*access)].is_regular() || getLoadStoreType(access)->isVectorTy())
      continue;
    if (kernel.target.has_vector_lanes && is_likely_in_pieces(shapes, *access))
      kernel.remark(Pass::widen, true, access, "these addresses are tested for being contiguous");
    else
      kernel.remark(Pass::widen, false, access,
                    isa<LoadInst>(access) ? "this load is a gather" : "this store is a scatter");
  }
}

Function* widened(const Kernel& kernel, Function& scalar, bool is_masked) {
  SmallVector<Type*> types(scalar.getFunctionType()->params());
  types.push_back(Type::getInt32Ty(scalar.getContext()));
  Function* wide = Function::Create(FunctionType::get(scalar.getReturnType(), types, false),
                                    GlobalValue::InternalLinkage, scalar.getName() + ".wide",
                                    scalar.getParent());
  wide->setAttributes(scalar.getAttributes());

  const LaneShapes shapes(scalar, kernel.lanes);
  LaneBuilder builder(*wide, shapes, kernel.target);
  builder.widens_math = !kernel.disabled.contains(Pass::math);
  // What is left for the borders is there because such guesses would be wrong.
  builder.guesses_addresses = !kernel.is_interior || &scalar != kernel.item;
  for (auto [before, after] : zip_first(scalar.args(), wide->args())) {
    after.setName(before.getName());
    builder.define(before, &after);
  }
  builder.define(*argument(scalar, Parameter::lane), builder.getInt32(0));
  Argument* count = wide->getArg(scalar.arg_size());
  count->setName("count");
  if (is_masked)
    builder.mask = builder.entry_mask = builder.CreateICmpSLT(
        builder.steps(count->getType(), 1), builder.CreateVectorSplat(kernel.lanes, count));
  widen_control_flow(builder);
  builder.CreateRetVoid();
  return wide;
}

void inline_and_erase(Function& function) {
  for (User* call : make_early_inc_range(function.users())) {
    InlineFunctionInfo info;
    InlineFunction(cast<CallInst>(*call), info);
  }
  function.eraseFromParent();
}

} // namespace

void widen(Kernel& kernel) {
  SmallVector<Function*> lone;
  if (kernel.lanes > 1 && kernel.target.has_vector_lanes)
    for (Function* body : kernel.bodies()) append_range(lone, outline_lone_lanes(kernel, *body));
  if (kernel.lanes > 1) remark_on_gathers(kernel, *kernel.bodies().back());
  StripDebugInfo(kernel.module);
  kernel.item->setLinkage(GlobalValue::InternalLinkage);
  if (kernel.lanes == 1) return;

  if (kernel.interior) {
    Function* scalar = std::exchange(kernel.interior, widened(kernel, *kernel.interior, false));
    scalar->eraseFromParent();
  }
  Function* scalar = kernel.item;
  if (!kernel.interior && (kernel.has_tail() || !kernel.target.has_vector_lanes))
    kernel.interior = widened(kernel, *scalar, false);
  // Threads have no masked accesses, and a wide body for the borders would take registers from all
  // of them. So there the few other work-items run one by one.
  if (!kernel.target.has_vector_lanes) return;
  kernel.item = widened(kernel, *scalar, kernel.has_tail());
  scalar->eraseFromParent();
  for (Function* function : lone) inline_and_erase(*function);
}

} // namespace cliffless
