// Hands what a kernel prints to OpenCL's printf, and ends a work-item that fails.
//
//   __cliffless_printf("%zu %s", i, name)     =>     printf("%lu %s", i, name), all strings
//   constant
//   __cliffless_assert_fail(...)              =>     printf(...);  *failed = 1;  return
//
// OpenCL has no trap. The device tells of the failure when it sees the flag.
#include "compiler/ir/output.hpp"
#include "compiler/lowering/lowering.hpp"
#include "compiler/targets/spirv/lowering.hpp"
#include "support/error.hpp"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/ConstantFold.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/NoFolder.h>

using namespace llvm;

namespace cliffless::spirv {
namespace {

StringRef literal_text(const Value* string) {
  StringRef text;
  if (!getConstantStringInfo(string->stripPointerCasts(), text))
    throw cliffless::Error(
        cliffless::Error::Kind::unsupported,
        "OpenCL's printf needs string literals for its format and for %s; use a sycl::stream");
  return text;
}

Value* print(IRBuilderBase& b, StringRef format, SmallVector<Value*> values) {
  const auto constant = [&](StringRef text) {
    return b.CreateGlobalString(text, "", constant_space);
  };
  const PortableFormat portable = portable_format(without_stars(format, values));
  if (portable.conversions.find('*') != std::string::npos)
    throw cliffless::Error(cliffless::Error::Kind::unsupported,
                           "OpenCL's printf needs a constant for each * of its format");
  SmallVector<Value*> operands{constant(portable.text)};
  for (const auto [conversion, value] : zip(portable.conversions, values))
    operands.push_back(conversion == 's' ? constant(literal_text(value)) : value);
  Module& module = *b.GetInsertBlock()->getModule();
  return b.CreateCall(module.getOrInsertFunction(
                          constant_printf_name,
                          FunctionType::get(b.getInt32Ty(), b.getPtrTy(constant_space), true)),
                      operands);
}

bool is_exact_as_float(const Value& number) {
  if (const auto* constant = dyn_cast<ConstantFP>(&number))
    return ConstantFP::isValueValidForType(Type::getFloatTy(number.getContext()),
                                           constant->getValue());
  if (!isa<SIToFPInst, UIToFPInst>(number)) return isa<UndefValue, FPExtInst>(number);
  const auto& cast = llvm::cast<CastInst>(number);
  return ComputeMaxSignificantBits(cast.getOperand(0), cast.getDataLayout()) <= 25 &&
         (isa<SIToFPInst>(cast) || cast.getSrcTy()->getScalarSizeInBits() <= 24 ||
          isKnownNonNegative(cast.getOperand(0), cast.getDataLayout()));
}

/// The float that a double was promoted from, wherever LLVM has moved the promotion.
Value* unpromoted(Value& number, DenseMap<Value*, Value*>& known) {
  if (Value* result = known.lookup(&number)) return result;
  Type* type = Type::getFloatTy(number.getContext());
  if (!isa<SelectInst, PHINode>(number) && !is_exact_as_float(number)) return &number;
  if (auto* constant = dyn_cast<Constant>(&number))
    return ConstantFoldCastInstruction(Instruction::FPTrunc, constant, type);
  auto& source = cast<Instruction>(number);
  IRBuilder<> b(&source);
  if (isa<CastInst>(source))
    return known[&number] =
               b.CreateCast(cast<CastInst>(source).getOpcode(), source.getOperand(0), type);
  Instruction* choice = b.Insert(source.clone());
  choice->mutateType(type);
  known[&number] = choice;
  for (Use& way : drop_begin(choice->operands(), isa<SelectInst>(choice))) {
    // A true double stays, and is refused later.
    IRBuilder<NoFolder> before(isa<PHINode>(choice)
                                   ? cast<PHINode>(choice)->getIncomingBlock(way)->getTerminator()
                                   : choice);
    way.set(before.CreateFPTrunc(unpromoted(*way, known), type));
  }
  return choice;
}

} // namespace

void print_floats_unpromoted(Function& item) {
  DenseMap<Value*, Value*> narrowed;
  for (Instruction& call : instructions(item)) {
    if (!is_output(call)) continue;
    for (Use& value : cast<CallInst>(call).args())
      if (value->getType()->isDoubleTy()) value.set(unpromoted(*value, narrowed));
  }
  erase_dead_code(item);
}

void lower_output(Module& module) {
  lower_calls(module, printf_name, [](CallInst& call) {
    IRBuilder<> b(&call);
    return print(b, literal_text(call.getArgOperand(0)),
                 SmallVector<Value*>(drop_begin(call.args())));
  });
  return_at_failures(
      module,
      [](IRBuilderBase& b, StringRef format, ArrayRef<Value*> values) {
        print(b, format, SmallVector<Value*>(values));
      },
      [](IRBuilderBase& b) {
        Value* flag = b.GetInsertBlock()->getParent()->getArg(opencl_abi::failure_flag);
        b.CreateStore(b.getInt32(1), flag, /*isVolatile=*/true);
      });
}

} // namespace cliffless::spirv
