// Writes a kernel as SPIR-V, one instruction for each of LLVM's.
//
// LLVM 22's own SPIR-V back end keeps a module's state in a static variable, so it compiles one
// kernel at a time. It must also guess the element types that LLVM's pointers no longer have. IR
// with legal types needs neither.
#include "compiler/math/math.hpp"
#include "compiler/targets/spirv/lowering.hpp"
#include "compiler/targets/spirv/module_builder.hpp"

#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/ADT/StringSwitch.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/InstVisitor.h>

using namespace llvm;

namespace cliffless::spirv {
namespace {

constexpr Word all_memory = WorkgroupMemory | CrossWorkgroupMemory;

Op opcode_of(const Instruction& instruction) {
  const bool is_bool = instruction.getType()->isIntegerTy(1);
  switch (instruction.getOpcode()) {
  case Instruction::FNeg: return Op::FNegate;
  case Instruction::Add: return Op::IAdd;
  case Instruction::FAdd: return Op::FAdd;
  case Instruction::Sub: return Op::ISub;
  case Instruction::FSub: return Op::FSub;
  case Instruction::Mul: return Op::IMul;
  case Instruction::FMul: return Op::FMul;
  case Instruction::UDiv: return Op::UDiv;
  case Instruction::SDiv: return Op::SDiv;
  case Instruction::FDiv: return Op::FDiv;
  case Instruction::URem: return Op::UMod;
  case Instruction::SRem: return Op::SRem;
  case Instruction::Shl: return Op::ShiftLeftLogical;
  case Instruction::LShr: return Op::ShiftRightLogical;
  case Instruction::AShr: return Op::ShiftRightArithmetic;
  case Instruction::And: return is_bool ? Op::LogicalAnd : Op::BitwiseAnd;
  case Instruction::Or: return is_bool ? Op::LogicalOr : Op::BitwiseOr;
  case Instruction::Xor: return is_bool ? Op::LogicalNotEqual : Op::BitwiseXor;
  case Instruction::Trunc:
  case Instruction::ZExt: return Op::UConvert;
  case Instruction::SExt: return Op::SConvert;
  case Instruction::FPToUI: return Op::ConvertFToU;
  case Instruction::FPToSI: return Op::ConvertFToS;
  case Instruction::UIToFP: return Op::ConvertUToF;
  case Instruction::SIToFP: return Op::ConvertSToF;
  case Instruction::FPTrunc:
  case Instruction::FPExt: return Op::FConvert;
  case Instruction::PtrToAddr:
  case Instruction::PtrToInt: return Op::ConvertPtrToU;
  case Instruction::IntToPtr: return Op::ConvertUToPtr;
  case Instruction::BitCast: return Op::Bitcast;
  case Instruction::AddrSpaceCast:
    return instruction.getType()->getPointerAddressSpace() == generic_space ? Op::PtrCastToGeneric
                                                                            : Op::GenericCastToPtr;
  case Instruction::Select: return Op::Select;
  case Instruction::Freeze: return Op::CopyObject;
  case Instruction::Ret: return Op::Return;
  case Instruction::Unreachable: return Op::Unreachable;
  default: refuse(Twine("the instruction ") + instruction.getOpcodeName());
  }
}

Op opcode_of(CmpInst::Predicate predicate) {
  // In the order of LLVM's predicates.
  using enum Op;
  constexpr Op of_integers[] = {IEqual,    INotEqual,      UGreaterThan, UGreaterThanEqual,
                                ULessThan, ULessThanEqual, SGreaterThan, SGreaterThanEqual,
                                SLessThan, SLessThanEqual};
  constexpr Op of_floats[] = {FOrdEqual,
                              FOrdGreaterThan,
                              FOrdGreaterThanEqual,
                              FOrdLessThan,
                              FOrdLessThanEqual,
                              FOrdNotEqual,
                              Ordered,
                              Unordered,
                              FUnordEqual,
                              FUnordGreaterThan,
                              FUnordGreaterThanEqual,
                              FUnordLessThan,
                              FUnordLessThanEqual,
                              FUnordNotEqual};
  return CmpInst::isIntPredicate(predicate) ? of_integers[predicate - CmpInst::ICMP_EQ]
                                            : of_floats[predicate - CmpInst::FCMP_OEQ];
}

Op opcode_of(AtomicRMWInst::BinOp operation) {
  switch (operation) {
  case AtomicRMWInst::Xchg: return Op::AtomicExchange;
  case AtomicRMWInst::Add: return Op::AtomicIAdd;
  case AtomicRMWInst::Sub: return Op::AtomicISub;
  case AtomicRMWInst::And: return Op::AtomicAnd;
  case AtomicRMWInst::Or: return Op::AtomicOr;
  case AtomicRMWInst::Xor: return Op::AtomicXor;
  case AtomicRMWInst::Max: return Op::AtomicSMax;
  case AtomicRMWInst::Min: return Op::AtomicSMin;
  case AtomicRMWInst::UMax: return Op::AtomicUMax;
  case AtomicRMWInst::UMin: return Op::AtomicUMin;
  case AtomicRMWInst::FAdd: return Op::AtomicFAddEXT;
  default: refuse("the atomic operation " + AtomicRMWInst::getOperationName(operation));
  }
}

Word semantics_of(AtomicOrdering ordering) {
  switch (ordering) {
  case AtomicOrdering::Acquire: return Acquire | all_memory;
  case AtomicOrdering::Release: return Release | all_memory;
  case AtomicOrdering::AcquireRelease: return AcquireRelease | all_memory;
  case AtomicOrdering::SequentiallyConsistent: return SequentiallyConsistent | all_memory;
  default: return 0;
  }
}

/// What OpenCL.std calls the function.
StringRef extended_name(const Function& callee) {
  if (is_math_function(callee)) return math_name(callee);
  if (callee.getName() == constant_printf_name) return "printf";
  if (!callee.isIntrinsic()) return {};
  const StringRef name = callee.getName().split('.').second.split('.').first;
  return StringSwitch<StringRef>(name)
      .Cases({"maxnum", "maximumnum"}, "fmax")
      .Cases({"minnum", "minimumnum"}, "fmin")
      .Cases({"roundeven", "nearbyint"}, "rint")
      .Case("ctlz", "clz")
      .Case("cttz", "ctz")
      .Case("ctpop", "popcount")
      .Default(name);
}

// NOLINTBEGIN(bugprone-derived-method-shadowing-base-method): InstVisitor dispatches by name.
class Writer : public InstVisitor<Writer> {
public:
  explicit Writer(Function& kernel)
      : kernel_(kernel), types_(kernel.getContext()),
        sub_group_size_(module_flag(*kernel.getParent(), "cliffless.sub_group_size", 1)) {}

  std::string write() {
    const Id function = module_.new_id();
    write_execution_modes(function);
    write_start(function);
    for (BasicBlock* block : ReversePostOrderTraversal<Function*>(&kernel_)) {
      if (!block->isEntryBlock()) module_.code.add(Op::Label, id(block));
      visit(block);
    }
    module_.code.add(Op::FunctionEnd);
    return module_.finish(function, kernel_.getName());
  }

  void visitInstruction(Instruction& instruction) {
    define(instruction, opcode_of(instruction), ids(instruction.operands()));
  }
  void visitAllocaInst(AllocaInst&) {}
  /// A driver sees more in a built-in variable that has not been cut to 32 bits and extended again.
  void visitCastInst(CastInst& cast) {
    const Id whole = isa<ZExtInst, SExtInst>(cast) ? built_ins_.lookup(cast.getOperand(0)) : 0;
    if (whole == 0) return visitInstruction(cast);
    define(cast, Op::CopyObject, whole);
  }
  void visitCmpInst(CmpInst& test) {
    define(test, opcode_of(test.getPredicate()), ids(test.operands()));
  }

  void visitBranchInst(BranchInst& branch) {
    if (branch.isUnconditional()) return module_.code.add(Op::Branch, id(branch.getSuccessor(0)));
    module_.code.add(Op::BranchConditional, id(branch.getCondition()), id(branch.getSuccessor(0)),
                     id(branch.getSuccessor(1)));
  }

  void visitPHINode(PHINode& phi) {
    Words choices;
    for (const auto [value, block] : zip(phi.incoming_values(), phi.blocks()))
      choices.append({id(value), id(block)});
    define(phi, Op::Phi, choices);
  }

  void visitGetElementPtrInst(GetElementPtrInst& step) {
    Type* element = step.getSourceElementType();
    assert(element->isIntegerTy() && "addresses are counted in integers by now");
    const Op op = step.isInBounds() ? Op::InBoundsPtrAccessChain : Op::PtrAccessChain;
    if (element->isIntegerTy(8)) return define(step, op, ids(step.operands()));
    const Id pointer = module_.pointer_type(element, step.getAddressSpace());
    const Id start = emit(Op::Bitcast, pointer, id(step.getPointerOperand()));
    define(step, Op::Bitcast, emit(op, pointer, start, id(step.getOperand(1))));
  }

  void visitExtractElementInst(ExtractElementInst& read) {
    define(read, Op::CompositeExtract, id(read.getVectorOperand()),
           literal(read.getIndexOperand()));
  }

  void visitInsertElementInst(InsertElementInst& write) {
    define(write, Op::CompositeInsert, id(write.getOperand(1)), id(write.getOperand(0)),
           literal(write.getOperand(2)));
  }

  void visitLoadInst(LoadInst& load) {
    if (load.isAtomic())
      return define(load, Op::AtomicLoad,
                    atomic_operands(load, load.getType(), load.getOrdering()));
    define(load, Op::Load, typed_address(load, load.getType()), memory_access(load));
  }

  void visitStoreInst(StoreInst& store) {
    Value* value = store.getValueOperand();
    if (store.isAtomic())
      return define(store, Op::AtomicStore,
                    atomic_operands(store, value->getType(), store.getOrdering()), id(value));
    define(store, Op::Store, typed_address(store, value->getType()), id(value),
           memory_access(store));
  }

  void visitAtomicRMWInst(AtomicRMWInst& update) {
    if (update.getOperation() == AtomicRMWInst::FAdd)
      module_.require(update.getType()->isFloatTy() ? Capability::AtomicFloat32AddEXT
                                                    : Capability::AtomicFloat64AddEXT,
                      "SPV_EXT_shader_atomic_float_add");
    define(update, opcode_of(update.getOperation()),
           atomic_operands(update, update.getType(), update.getOrdering()),
           id(update.getValOperand()));
  }

  /// It stands for the old value, which is all that is extracted from it.
  void visitAtomicCmpXchgInst(AtomicCmpXchgInst& exchange) {
    Type* type = exchange.getCompareOperand()->getType();
    const Words operands = atomic_operands(exchange, type, exchange.getMergedOrdering());
    module_.code.add(Op::AtomicCompareExchange, module_.type(type), id(&exchange), operands,
                     number(semantics_of(exchange.getFailureOrdering())),
                     id(exchange.getNewValOperand()), id(exchange.getCompareOperand()));
  }
  void visitExtractValueInst(ExtractValueInst& old) {
    define(old, Op::CopyObject, id(old.getAggregateOperand()));
  }

  void visitFenceInst(FenceInst& fence) {
    define(fence, Op::MemoryBarrier, scope_of(fence), number(semantics_of(fence.getOrdering())));
  }

  void visitCallInst(CallInst& call) {
    const Function* callee = call.getCalledFunction();
    if (!callee) refuse("assembly code");
    if (const std::optional<GroupOperation> operation = group_operation(call))
      return write_group_operation(call, *operation);
    if (callee->getName() == built_in_name) return write_built_in(call);
    if (callee->getName() == relaxed_fence_name)
      return define(call, Op::MemoryBarrier, number(Scope::Workgroup), number(0));
    const auto* found = find_if(extended_instructions,
                                [name = extended_name(*callee)](const ExtendedInstruction& known) {
                                  return known.name == name;
                                });
    if (found == std::end(extended_instructions)) refuse("a call of " + callee->getName());
    // The second operand of these says only that zero cannot occur.
    const bool has_flag = is_contained({Intrinsic::ctlz, Intrinsic::cttz}, call.getIntrinsicID());
    define(call, Op::ExtInst, module_.extended_instructions, found->number,
           ids(drop_end(call.args(), has_flag)));
  }

private:
  Id id(const Value* value) {
    if (const Id known = ids_.lookup(value)) return known;
    if (const auto* constant = dyn_cast<Constant>(value)) return module_.constant(*constant);
    return ids_[value] = module_.new_id();
  }
  Words ids(auto operands) {
    return map_to_vector<6>(operands, [&](const Value* operand) { return id(operand); });
  }
  Id number(auto word) { return id(types_.getInt32(static_cast<Word>(word))); }
  static Word literal(const Value* constant) { return cast<ConstantInt>(constant)->getZExtValue(); }

  /// Writes the instruction that gives a value.
  void define(const Value& value, Op op, const auto&... operands) {
    if (value.getType()->isVoidTy()) return module_.code.add(op, operands...);
    module_.code.add(op, module_.type(value.getType()), id(&value), operands...);
  }

  /// Writes an instruction that has no counterpart in the IR.
  Id emit(Op op, Id type, const auto&... operands) {
    const Id result = module_.new_id();
    module_.code.add(op, type, result, operands...);
    return result;
  }

  Id typed_address(Instruction& access, Type* type) {
    const Value* address = *address_of(access);
    if (type->isIntegerTy(8)) return id(address);
    return emit(Op::Bitcast,
                module_.pointer_type(type, address->getType()->getPointerAddressSpace()),
                id(address));
  }

  static Words memory_access(const Instruction& access) {
    return {access.isVolatile() ? Aligned | Volatile : Word{Aligned},
            Word(getLoadStoreAlignment(&access).value())};
  }

  Id scope_of(const Instruction& atomic) {
    const StringRef name = *kernel_.getContext().getSyncScopeName(*getAtomicSyncScopeID(&atomic));
    return number(name == "block"    ? Scope::Workgroup
                  : name == "device" ? Scope::Device
                                     : Scope::CrossDevice);
  }

  Words atomic_operands(Instruction& access, Type* type, AtomicOrdering ordering) {
    if (type->getScalarSizeInBits() == 64) module_.require(Capability::Int64Atomics);
    return {typed_address(access, type), scope_of(access), number(semantics_of(ordering))};
  }

  void write_built_in(CallInst& call) {
    Type* size = types_.getInt64Ty();
    Type* vector = FixedVectorType::get(size, 3);
    const Id all = emit(Op::Load, module_.type(vector),
                        module_.built_in(BuiltIn(literal(call.getArgOperand(0))), vector));
    const Id whole = built_ins_[&call] =
        emit(Op::CompositeExtract, module_.type(size), all, literal(call.getArgOperand(1)));
    define(call, Op::UConvert, whole);
  }

  void write_group_operation(CallInst& call, GroupOperation operation) {
    const auto barrier = [&](Scope scope) {
      const Word memory = call.hasMetadata(local_barrier_mark) ? WorkgroupMemory : all_memory;
      define(call, Op::ControlBarrier, number(scope), number(scope),
             number(SequentiallyConsistent | memory));
    };
    switch (operation) {
    case GroupOperation::barrier: return barrier(Scope::Workgroup);
    case GroupOperation::sub_group_barrier: return barrier(Scope::Subgroup);
    case GroupOperation::shuffle:
      module_.require(Capability::SubgroupShuffleINTEL, "SPV_INTEL_subgroups");
      return define(call, Op::SubgroupShuffleINTEL, id(call.getArgOperand(0)),
                    emit(Op::BitwiseAnd, module_.type(call.getType()), id(call.getArgOperand(1)),
                         number(sub_group_size_ - 1)));
    case GroupOperation::ballot: return write_ballot(call);
    }
  }

  /// The sum of the lanes' bits, as SPIR-V has no ballot before 1.3.
  void write_ballot(CallInst& call) {
    module_.require(Capability::Groups);
    IntegerType* bits = types_.getIntNTy(sub_group_size_ > 32 ? 64 : 32);
    const Id type = module_.type(bits);
    const Id lane = emit(Op::Load, module_.type(types_.getInt32Ty()),
                         module_.built_in(BuiltIn::SubgroupLocalInvocationId, types_.getInt32Ty()));
    const Id vote = emit(Op::Select, type, id(call.getArgOperand(0)), id(ConstantInt::get(bits, 1)),
                         id(ConstantInt::get(bits, 0)));
    const Id own = emit(Op::ShiftLeftLogical, type, vote,
                        bits->isIntegerTy(32) ? lane : emit(Op::UConvert, type, lane));
    define(call, bits == call.getType() ? Op::CopyObject : Op::UConvert,
           emit(Op::GroupIAdd, type, number(Scope::Subgroup), reduce_operation, own));
  }

  void write_execution_modes(Id function) {
    Section& modes = module_.execution_modes;
    modes.add(Op::ExecutionMode, function, ExecutionMode::ContractionOff);
    if (const MDNode* sizes = kernel_.getMetadata(block_size_mark))
      modes.add(Op::ExecutionMode, function, ExecutionMode::LocalSize,
                map_to_vector<6>(sizes->operands(), [](const MDOperand& size) {
                  return literal(mdconst::extract<Constant>(size));
                }));
    // Otherwise the driver chooses the width that suits the kernel.
    if (!uses_sub_groups(kernel_)) return;
    module_.require(Capability::SubgroupDispatch);
    modes.add(Op::ExecutionMode, function, ExecutionMode::SubgroupSize, sub_group_size_);
  }

  /// The parameters and the variables, each then cast to a pointer to bytes.
  void write_start(Id function) {
    const auto type_of = [&](const Argument& parameter) {
      // A driver aligns local memory for what the parameter points to.
      Type* pointee = parameter.hasByValAttr() ? parameter.getParamByValType()
                      : parameter.getArgNo() == opencl_abi::local_memory
                          ? FixedVectorType::get(types_.getInt64Ty(), 16)
                          : static_cast<Type*>(types_.getInt32Ty());
      return module_.pointer_type(pointee, parameter.getType()->getPointerAddressSpace());
    };
    Words signature{module_.type(kernel_.getReturnType())};
    append_range(signature, map_range(kernel_.args(), type_of));
    module_.require(Capability::Vector16);
    module_.code.add(Op::Function, signature[0], function, /*control=*/0,
                     module_.function_type(signature));

    MapVector<const Value*, Id> typed;
    for (const Argument& parameter : kernel_.args()) {
      const Id id = typed[&parameter] = emit(Op::FunctionParameter, type_of(parameter));
      if (parameter.hasByValAttr())
        module_.decorations.add(Op::Decorate, id, Decoration::FuncParamAttr, by_value_attribute);
    }
    module_.code.add(Op::Label, id(&kernel_.getEntryBlock()));
    for (Instruction& instruction : instructions(kernel_)) {
      if (const auto* array = dyn_cast<AllocaInst>(&instruction)) {
        typed[array] =
            emit(Op::Variable, module_.pointer_type(array->getAllocatedType(), private_space),
                 StorageClass::Function);
        module_.decorations.add(Op::Decorate, typed[array], Decoration::Alignment,
                                array->getAlign().value());
      }
      for (const Value* operand : instruction.operand_values())
        if (isa<GlobalVariable>(operand)) typed[operand] = id(operand);
    }
    for (const auto [value, variable] : typed)
      if (!value->use_empty())
        ids_[value] = emit(Op::Bitcast, module_.type(value->getType()), variable);
  }

  Function& kernel_;
  IRBuilder<> types_;
  const Word sub_group_size_;
  ModuleBuilder module_;
  DenseMap<const Value*, Id> ids_;
  DenseMap<const Value*, Id> built_ins_; ///< The 64 bits behind each read, which are below 2^31.
};
// NOLINTEND(bugprone-derived-method-shadowing-base-method)

} // namespace

std::string write_module(const Module& module) {
  return Writer(*module.getFunction("cliffless_run")).write();
}

} // namespace cliffless::spirv
