// Appends what a kernel prints to the log of amdgpu_abi.hpp, and ends a work-item that fails.
//
//   __cliffless_printf("%d %f", i, x)   =>   values = {i, x};  cliffless_print(log, "%d %f",
//   values)
//   __cliffless_assert_fail(...)        =>   cliffless_print(...);  log->has_failed = 1;  return
//
// ROCm's own printf would keep the kernel from starting on a bus without atomics, and a trap would
// make ROCm end the process.
#include "compiler/ir/output.hpp"
#include "compiler/analysis/named_calls.hpp"
#include "compiler/builtins/bitcode.hpp"
#include "compiler/interface/amdgpu_abi.hpp"
#include "compiler/ir/control.hpp"
#include "compiler/lowering/lowering.hpp"
#include "compiler/math/calls.hpp"
#include "compiler/targets/amdgpu/lowering.hpp"

using namespace llvm;

namespace cliffless::amdgpu {
namespace {

using amdgpu_abi::Output;

constexpr StringRef print_name = "cliffless_print";

Value* member(IRBuilderBase& b, std::size_t offset, Type* type) {
  Value* output = b.GetInsertBlock()->getParent()->getArg(amdgpu_abi::output);
  return b.CreateLoad(type, b.CreatePtrAdd(output, b.getInt64(offset)));
}

Value* as_word(IRBuilderBase& b, Value* value) {
  Type* type = value->getType();
  if (type->isIntegerTy()) return b.CreateZExtOrTrunc(value, b.getInt64Ty());
  if (type->isFloatingPointTy()) value = b.CreateFPCast(value, b.getDoubleTy());
  // No directive takes any other type.
  return type->isFloatingPointTy() || type->isPointerTy()
             ? b.CreateBitOrPointerCast(value, b.getInt64Ty())
             : b.getInt64(0);
}

/// Constants, as an assertion has, spare the kernel private memory.
Value* array_of(IRBuilderBase& b, ArrayRef<Value*> words) {
  ArrayType* type = ArrayType::get(b.getInt64Ty(), words.size());
  if (all_of(words, IsaPred<Constant>))
    return new GlobalVariable(*b.GetInsertBlock()->getModule(), type, true,
                              GlobalValue::PrivateLinkage,
                              ConstantArray::get(type, map_to_vector(words, CastTo<Constant>)),
                              "values", nullptr, GlobalValue::NotThreadLocal, 0);
  Value* array = emit_variable(b, type, "values");
  for (const auto [index, word] : enumerate(words))
    b.CreateStore(word, b.CreateConstGEP2_64(type, array, 0, index));
  return array;
}

Value* print(IRBuilderBase& b, Value* format, ArrayRef<Value*> values, bool is_error) {
  const auto words = map_to_vector(values, [&](Value* value) { return as_word(b, value); });
  return emit_call(b, print_name, b.getInt32Ty(),
                   {member(b, offsetof(Output, log), b.getPtrTy()),
                    member(b, offsetof(Output, end), b.getPtrTy()),
                    member(b, offsetof(Output, limit), b.getInt64Ty()), format, array_of(b, words),
                    b.getInt32(words.size()), b.getInt32(is_error)});
}

} // namespace

bool has_output(const Module& module) {
  const auto is_called = [&](StringRef name) {
    const Function* function = module.getFunction(name);
    return function && !function->use_empty();
  };
  return is_called(printf_name) || is_called(assert_fail_name) || any_of(trap_names, is_called);
}

void lower_output(Module& module) {
  lower_calls(module, printf_name, [](CallInst& call) {
    IRBuilder<> b(&call);
    return print(b, call.getArgOperand(0), SmallVector<Value*>(drop_begin(call.args())), false);
  });
  return_at_failures(
      module,
      [](IRBuilderBase& b, StringRef format, ArrayRef<Value*> values) {
        print(b, b.CreateGlobalString(format, "format"), values, true);
      },
      [](IRBuilderBase& b) {
        static_assert(offsetof(amdgpu_abi::Log, has_failed) == 0);
        b.CreateStore(b.getInt32(1), member(b, offsetof(Output, log), b.getPtrTy()))
            ->setAtomic(AtomicOrdering::Release);
      });
}

void link_output(Module& module) {
  if (module.getFunction(print_name)) link_math_library(module, output_bitcode(), "printf");
}

} // namespace cliffless::amdgpu
