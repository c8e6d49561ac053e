// Spells each value whose type SPIR-V lacks as 32-bit words.
//
//   v = load <16 x i8> p;  b = v[5]     =>     w = load <4 x i32> p;  b = trunc(w[1] >> 8)
//   s = add i128 x, y                   =>     four additions, each with the last one's carry
//
// That is every vector and aggregate, and an integer of other than 8, 16, 32 or 64 bits. SPIR-V's
// booleans are no integers, so their arithmetic and conversions go through words too. A value's
// bits keep the order that they have in memory, and those past its end are zero. The scalarizer has
// run, so a vector is only moved, taken apart or put together. Wide accesses stay wide: words are
// what Intel's GPUs move with one message.
#include "compiler/targets/spirv/lowering.hpp"
#include "compiler/targets/spirv/module_builder.hpp"

#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/IR/InstVisitor.h>

using namespace llvm;

namespace cliffless::spirv {
namespace {

constexpr unsigned word_bits = 32;

/// The lowest word first.
using Parts = SmallVector<Value*, 4>;

/// Arithmetic on integers of any number of words.
class WordBuilder : public IRBuilder<> {
public:
  using IRBuilder::IRBuilder;

  /// Cuts or fills up to a number of bits.
  Parts resized(Parts x, unsigned bits, Value* filler = nullptr) {
    x.resize(divideCeil(bits, word_bits), filler ? filler : getInt32(0));
    if (bits % word_bits != 0)
      x.back() = CreateAnd(x.back(), maskTrailingOnes<std::uint32_t>(bits % word_bits));
    return x;
  }

  /// Of an integer of `bits` bits, to whole words.
  Parts sign_extended(Parts x, unsigned bits) {
    const unsigned unused = -bits % word_bits;
    x.back() = CreateAShr(CreateShl(x.back(), unused), unused);
    return x;
  }
  Value* sign_of(const Parts& extended) { return CreateAShr(extended.back(), word_bits - 1); }

  /// The words that start at bit `first`. Those below x are zero, and those above it `filler`.
  Parts window(const Parts& x, std::int64_t first, unsigned count, Value* filler = nullptr) {
    const auto word = [&](std::int64_t i) {
      return i >= 0 && i < std::ssize(x) ? x[i] : i >= 0 && filler ? filler : getInt32(0);
    };
    const unsigned shift = first & (word_bits - 1);
    Parts result;
    for (std::int64_t i = (first - shift) / word_bits; result.size() < count; ++i)
      result.push_back(shift == 0 ? word(i)
                                  : CreateOr(CreateLShr(word(i), shift),
                                             CreateShl(word(i + 1), word_bits - shift)));
    return result;
  }

  Parts each(Instruction::BinaryOps operation, Parts x, const Parts& y) {
    for (auto [left, right] : zip_equal(x, y)) left = CreateBinOp(operation, left, right);
    return x;
  }

  Parts select(Value* condition, Parts x, const Parts& y) {
    for (auto [left, right] : zip_equal(x, y)) left = CreateSelect(condition, left, right);
    return x;
  }

  /// x + y * factor + carry, cut to the length of x.
  Parts multiply_add(Parts x, const Parts& y, Value* factor, unsigned carry_in = 0) {
    if (x.size() == 1)
      return {CreateAdd(CreateAdd(x[0], CreateMul(y[0], factor)), getInt32(carry_in))};
    const auto wide = [&](Value* word) { return CreateZExt(word, getInt64Ty()); };
    Value* carry = getInt64(carry_in);
    for (auto [left, right] : zip_equal(x, y)) {
      Value* sum = CreateAdd(CreateAdd(wide(left), CreateMul(wide(right), wide(factor))), carry);
      left = CreateTrunc(sum, getInt32Ty());
      carry = CreateLShr(sum, word_bits);
    }
    return x;
  }

  /// One step for each bit of the amount. A negative `direction` is to the left.
  Parts shift(Parts x, Value* amount, int direction, Value* filler = nullptr) {
    if (const auto* known = dyn_cast<ConstantInt>(amount))
      return window(x, direction * std::int64_t(known->getZExtValue()), x.size(), filler);
    for (int step = 1; step < std::ssize(x) * word_bits; step *= 2)
      x = select(CreateIsNotNull(CreateAnd(amount, step)),
                 window(x, std::int64_t{direction} * step, x.size(), filler), x);
    return x;
  }

  /// The highest word that differs decides.
  Value* compare(CmpInst::Predicate predicate, const Parts& x, const Parts& y) {
    Value* result = nullptr;
    for (const auto [i, left, right] : enumerate(x, y)) {
      Value* here = CreateICmp(
          i + 1 == x.size() ? predicate : ICmpInst::getUnsignedPredicate(predicate), left, right);
      result = result ? CreateSelect(CreateICmpEQ(left, right), result, here) : here;
    }
    return result;
  }

  /// Of a scalar of at most 64 bits.
  Parts split(Value* scalar, unsigned bits) {
    if (bits == 1) return {CreateSelect(scalar, getInt32(1), getInt32(0))};
    Value* integer = CreateBitOrPointerCast(scalar, getIntNTy(bits));
    if (bits <= word_bits) return {CreateZExt(integer, getInt32Ty())};
    return {CreateTrunc(integer, getInt32Ty()),
            CreateTrunc(CreateLShr(integer, word_bits), getInt32Ty())};
  }

  Value* join(const Parts& x, Type* type, unsigned bits) {
    if (bits == 1) return CreateIsNotNull(x[0]);
    Value* integer = CreateZExtOrTrunc(x[0], getIntNTy(bits));
    if (bits > word_bits)
      integer = CreateOr(integer, CreateShl(CreateZExt(x[1], getInt64Ty()), word_bits));
    return CreateBitOrPointerCast(integer, type);
  }
};

// NOLINTBEGIN(bugprone-derived-method-shadowing-base-method): InstVisitor dispatches by name.
class Legalizer : public InstVisitor<Legalizer, Parts> {
public:
  Legalizer(Function& kernel, const TargetDescription& target)
      : kernel_(kernel), target_(target), layout_(kernel.getDataLayout()), b_(kernel.getContext()) {
  }

  void run() {
    SmallVector<Instruction*> illegal;
    for (BasicBlock* block : ReversePostOrderTraversal<Function*>(&kernel_))
      for (Instruction& instruction : *block)
        if (!is_legal(instruction)) illegal.push_back(&instruction);
    for (Instruction* instruction : illegal) {
      b_.SetInsertPoint(instruction);
      const Parts result = visit(instruction);
      Type* type = instruction->getType();
      if (!is_legal(type))
        parts_[instruction] = result;
      else if (!type->isVoidTy())
        instruction->replaceAllUsesWith(b_.join(result, type, bits(type)));
    }
    for (Instruction* instruction : illegal)
      if (auto* phi = dyn_cast<PHINode>(instruction)) connect(*phi);
    for (Instruction* instruction : illegal) instruction->dropAllReferences();
    for (Instruction* instruction : illegal) instruction->eraseFromParent();
  }

  Parts visitInstruction(Instruction& instruction) {
    refuse(Twine("the instruction ") + instruction.getOpcodeName() + " on this type");
  }

  Parts visitPHINode(PHINode& phi) {
    Parts result(divideCeil(bits(&phi), word_bits));
    for (Value*& word : result) word = b_.CreatePHI(b_.getInt32Ty(), phi.getNumIncomingValues());
    return result;
  }

  Parts visitFreezeInst(FreezeInst& freeze) { return parts(freeze.getOperand(0)); }
  Parts visitSelectInst(SelectInst& choice) {
    return b_.select(choice.getCondition(), parts(choice.getTrueValue()),
                     parts(choice.getFalseValue()));
  }

  Parts visitBinaryOperator(BinaryOperator& operation) {
    if (!operation.getType()->isIntegerTy()) return visitInstruction(operation);
    return b_.resized(compute(operation), bits(&operation));
  }

  Parts visitICmpInst(ICmpInst& test) {
    const auto side = [&](unsigned i) {
      return test.isSigned() ? signed_parts(test.getOperand(i)) : parts(test.getOperand(i));
    };
    return b_.split(b_.compare(test.getPredicate(), side(0), side(1)), 1);
  }

  Parts visitCastInst(CastInst& cast) {
    Value* source = cast.getOperand(0);
    const unsigned size = bits(&cast);
    if (isa<SExtInst>(cast)) {
      const Parts extended = signed_parts(source);
      return b_.resized(extended, size, b_.sign_of(extended));
    }
    if (isa<ZExtInst, TruncInst, BitCastInst, PtrToIntInst, IntToPtrInst>(cast))
      return b_.resized(parts(source), size);
    if (!is_legal(isa<FPToSIInst, FPToUIInst>(cast) ? source->getType() : cast.getType()) ||
        isa<FPExtInst, FPTruncInst>(cast))
      return visitInstruction(cast);
    if (isa<SIToFPInst, UIToFPInst>(cast))
      return parts(
          b_.CreateCast(cast.getOpcode(), promoted(source, isa<SIToFPInst>(cast)), cast.getType()));
    return b_.resized(parts(b_.CreateCast(cast.getOpcode(), source, promoted_type(size))), size);
  }

  Parts visitIntrinsicInst(IntrinsicInst& call) {
    if (call.getIntrinsicID() != Intrinsic::ctpop)
      refuse("a call of " + call.getCalledFunction()->getName());
    Value* count = b_.getInt32(0);
    for (Value* word : parts(call.getArgOperand(0)))
      count = b_.CreateAdd(count, b_.CreateUnaryIntrinsic(Intrinsic::ctpop, word));
    return b_.resized({count}, bits(&call));
  }

  Parts visitExtractElementInst(ExtractElementInst& read) {
    return field(parts(read.getVectorOperand()), index(read.getIndexOperand()) * bits(&read),
                 bits(&read));
  }
  Parts visitInsertElementInst(InsertElementInst& write) {
    Value* element = write.getOperand(1);
    return with_field(parts(write.getOperand(0)), index(write.getOperand(2)) * bits(element),
                      element);
  }
  Parts visitExtractValueInst(ExtractValueInst& read) {
    Value* whole = read.getAggregateOperand();
    return field(parts(whole), bit_offset(whole->getType(), read.getIndices()), bits(&read));
  }
  Parts visitInsertValueInst(InsertValueInst& write) {
    return with_field(parts(write.getAggregateOperand()),
                      bit_offset(write.getType(), write.getIndices()),
                      write.getInsertedValueOperand());
  }

  Parts visitLoadInst(LoadInst& load) {
    Parts result = b_.resized({}, 8 * access_size(load));
    for_each_piece(load, [&](Type* type, Value* address, Align alignment, unsigned first_bit) {
      Value* piece = b_.CreateAlignedLoad(type, address, alignment, load.isVolatile());
      Parts words = type->isVectorTy() ? Parts(bits(type) / word_bits) : parts(piece);
      for (auto [i, word] : enumerate(words))
        if (!word) word = b_.CreateExtractElement(piece, i);
      result = b_.each(Instruction::Or, result,
                       b_.window(words, -std::int64_t{first_bit}, result.size()));
    });
    return b_.resized(result, bits(&load));
  }

  Parts visitStoreInst(StoreInst& store) {
    const Parts all = parts(store.getValueOperand());
    for_each_piece(store, [&](Type* type, Value* address, Align alignment, unsigned first_bit) {
      const Parts words = field(all, first_bit, bits(type));
      Value* piece = type->isVectorTy() ? PoisonValue::get(type) : b_.join(words, type, bits(type));
      if (type->isVectorTy())
        for (const auto [i, word] : enumerate(words))
          piece = b_.CreateInsertElement(piece, word, i);
      b_.CreateAlignedStore(piece, address, alignment, store.isVolatile());
    });
    return {};
  }

private:
  unsigned bits(Type* type) const { return layout_.getTypeSizeInBits(type); }
  unsigned bits(const Value* value) const { return bits(value->getType()); }
  static std::uint64_t index(const Value* constant) {
    return cast<ConstantInt>(constant)->getZExtValue();
  }

  bool is_legal(Type* type) const {
    if (type->isIntegerTy()) return is_contained({1U, 8U, 16U, 32U, 64U}, bits(type));
    if (type->isDoubleTy()) return target_.has_fp64;
    if (type->isHalfTy()) return target_.has_fp16;
    return !type->isVectorTy() && !type->isAggregateType();
  }

  bool is_legal(const Instruction& instruction) const {
    // lower_atomics() has left the old value as the one use of a compare-and-swap.
    if (isa<AtomicCmpXchgInst>(instruction) ||
        (isa<ExtractValueInst>(instruction) && isa<AtomicCmpXchgInst>(instruction.getOperand(0))))
      return true;
    const bool takes_booleans =
        isa<PHINode, SelectInst, FreezeInst, CallInst, BranchInst>(instruction) ||
        instruction.isBitwiseLogicOp();
    const auto fits = [&](const Value* value) {
      return is_legal(value->getType()) && (takes_booleans || !value->getType()->isIntegerTy(1));
    };
    return (isa<CmpInst>(instruction) || fits(&instruction)) &&
           all_of(instruction.operand_values(), fits);
  }

  Parts parts(Value* value) {
    Type* type = value->getType();
    if (isa<UndefValue, ConstantAggregateZero>(value)) return b_.resized({}, bits(type));
    if (is_legal(type)) return b_.split(value, bits(type));
    auto* constant = dyn_cast<Constant>(value);
    if (!constant) return parts_.at(value);
    Parts result = b_.resized({}, bits(type));
    if (type->isVectorTy() || type->isAggregateType()) {
      for (unsigned i = 0; Constant* element = constant->getAggregateElement(i); ++i)
        result = with_field(result, type->isVectorTy() ? i * bits(element) : bit_offset(type, i),
                            element);
      return result;
    }
    const APInt number = isa<ConstantFP>(constant)
                             ? cast<ConstantFP>(constant)->getValue().bitcastToAPInt()
                             : constant->getUniqueInteger();
    for (auto [i, word] : enumerate(result))
      word = b_.getInt(number.lshr(i * word_bits).zextOrTrunc(word_bits));
    return result;
  }

  Parts signed_parts(Value* integer) { return b_.sign_extended(parts(integer), bits(integer)); }

  Type* promoted_type(unsigned size) {
    assert(size <= 64 &&
           "lower_intrinsics() has expanded divisions and conversions of longer integers");
    return b_.getIntNTy(alignTo(size, word_bits));
  }
  /// As an integer of 32 or 64 bits.
  Value* promoted(Value* integer, bool is_signed) {
    Type* type = promoted_type(bits(integer));
    return b_.join(is_signed ? signed_parts(integer) : parts(integer), type, bits(type));
  }

  Parts field(const Parts& whole, std::uint64_t first, unsigned size) {
    return b_.resized(b_.window(whole, first, divideCeil(size, word_bits)), size);
  }

  Parts with_field(const Parts& whole, std::uint64_t first, Value* value) {
    const auto placed = [&](const Parts& x) {
      return b_.window(x, -std::int64_t(first), whole.size());
    };
    Value* ones = b_.getInt32(UINT32_MAX);
    const Parts others = b_.each(Instruction::Xor, placed(b_.resized({}, bits(value), ones)),
                                 Parts(whole.size(), ones));
    return b_.each(Instruction::Or, b_.each(Instruction::And, whole, others), placed(parts(value)));
  }

  std::uint64_t bit_offset(Type* aggregate, ArrayRef<unsigned> path) {
    SmallVector<Value*> indices{b_.getInt32(0)};
    for (const unsigned step : path) indices.push_back(b_.getInt32(step));
    return 8 * layout_.getIndexedOffsetInType(aggregate, indices);
  }

  /// The result may have bits past its end.
  Parts compute(BinaryOperator& operation) {
    Value *left = operation.getOperand(0), *right = operation.getOperand(1);
    const Instruction::BinaryOps opcode = operation.getOpcode();
    if (operation.isIntDivRem()) {
      const bool is_signed = opcode == Instruction::SDiv || opcode == Instruction::SRem;
      return parts(b_.CreateBinOp(opcode, promoted(left, is_signed), promoted(right, is_signed)));
    }
    const Parts x = opcode == Instruction::AShr ? signed_parts(left) : parts(left),
                y = parts(right);
    Value* one = b_.getInt32(1);
    switch (opcode) {
    case Instruction::Add: return b_.multiply_add(x, y, one);
    case Instruction::Sub:
      return b_.multiply_add(
          x, b_.each(Instruction::Xor, y, Parts(y.size(), b_.getInt32(UINT32_MAX))), one, 1);
    case Instruction::Shl: return b_.shift(x, y[0], -1);
    case Instruction::LShr: return b_.shift(x, y[0], 1);
    case Instruction::AShr: return b_.shift(x, y[0], 1, b_.sign_of(x));
    case Instruction::Mul: {
      Parts product(x.size(), b_.getInt32(0));
      for (const auto [i, factor] : enumerate(y))
        product =
            b_.multiply_add(product, b_.window(x, -std::int64_t(i * word_bits), x.size()), factor);
      return product;
    }
    default: return b_.each(opcode, x, y);
    }
  }

  /// Cuts an access into pieces of 16, 8, 4, 2 and 1 bytes.
  void
  for_each_piece(Instruction& access,
                 function_ref<void(Type*, Value* address, Align, unsigned first_bit)> visit_piece) {
    if (access.isAtomic()) refuse("an atomic access of this type");
    const std::uint64_t size = access_size(access);
    for (std::uint64_t offset = 0, piece = 0; offset < size; offset += piece) {
      piece = std::min<std::uint64_t>(bit_floor(size - offset), 16);
      Type* type = piece > 4 ? FixedVectorType::get(b_.getInt32Ty(), piece / 4)
                             : static_cast<Type*>(b_.getIntNTy(8 * piece));
      visit_piece(type, b_.CreateInBoundsPtrAdd(*address_of(access), b_.getInt64(offset)),
                  commonAlignment(getLoadStoreAlignment(&access), offset), 8 * offset);
    }
  }

  void connect(PHINode& phi) {
    for (const auto [value, block] : zip(phi.incoming_values(), phi.blocks())) {
      b_.SetInsertPoint(block->getTerminator());
      const Parts incoming = parts(value);
      for (const auto [word, part] : zip_equal(parts_.at(&phi), incoming))
        cast<PHINode>(word)->addIncoming(part, block);
    }
  }

  Function& kernel_;
  const TargetDescription& target_;
  const DataLayout& layout_;
  WordBuilder b_;
  DenseMap<Value*, Parts> parts_;
};
// NOLINTEND(bugprone-derived-method-shadowing-base-method)

} // namespace

void legalize_types(Function& kernel, const TargetDescription& target) {
  Legalizer(kernel, target).run();
}

} // namespace cliffless::spirv
