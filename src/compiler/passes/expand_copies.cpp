// Turns copies and fills into loads and stores, which the other passes understand.
//
//   memcpy(out + 12 * i, in + 12 * i, 12)     =>     three loads and three stores of i32
//
// Pieces are as large as the elements of a private array that takes part, so that the array can
// still be interleaved. All are loaded before any is stored, so a move may overlap. A long copy
// becomes a loop. A long move, and one of unknown length, stay calls.
//
// Unrolling takes a copy for one instruction, so it may leave hundreds of short ones. Those become
// loops too if widening would multiply their pieces again.
//
// A small struct that is passed by value is copied as one integer, such as an i24. No device has
// such accesses, so they are cut into equal pieces too.
#include "compiler/passes/passes.hpp"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

using namespace llvm;

namespace cliffless {
namespace {

constexpr std::uint64_t most_unrolled_pieces = 32;

using ElementSizes = DenseMap<const Value*, std::uint64_t>;

std::uint64_t piece_size(MemIntrinsic& call, std::uint64_t length, const ElementSizes& elements) {
  std::uint64_t size = std::min<std::uint64_t>(8, call.getDestAlign().valueOrOne().value());
  if (auto* copy = dyn_cast<MemTransferInst>(&call))
    size = std::min(size, copy->getSourceAlign().valueOrOne().value());
  for (Value* pointer : call.args())
    if (const std::uint64_t element = elements.lookup(getUnderlyingObject(pointer)))
      size = std::min(size, element);
  return MinAlign(size, length);
}

struct Copy {
  MemIntrinsic& call;
  std::uint64_t piece_size, pieces;
};

void expand(const Copy& copy, std::uint64_t most_unrolled) {
  MemIntrinsic& call = copy.call;
  const std::uint64_t size = copy.piece_size, count = copy.pieces;
  // A loop would have to choose its direction.
  if (count > most_unrolled && isa<MemMoveInst>(call)) return;
  IRBuilder<> builder(&call);
  IntegerType* piece = builder.getIntNTy(8 * size);
  const auto read = [&](Value* index) -> Value* {
    if (auto* transfer = dyn_cast<MemTransferInst>(&call))
      return builder.CreateAlignedLoad(
          piece, builder.CreateGEP(piece, transfer->getRawSource(), index), Align(size));
    return builder.CreateMul(builder.CreateZExt(cast<MemSetInst>(call).getValue(), piece),
                             builder.getInt(APInt::getSplat(8 * size, APInt(8, 1))));
  };
  const auto write = [&](Value* index, Value* value) {
    builder.CreateAlignedStore(value, builder.CreateGEP(piece, call.getRawDest(), index),
                               Align(size));
  };

  if (count > most_unrolled) {
    const auto [body, index] =
        SplitBlockAndInsertSimpleForLoop(builder.getInt64(count), call.getIterator());
    builder.SetInsertPoint(body);
    write(index, read(index));
  } else {
    SmallVector<Value*> values;
    for (std::uint64_t i = 0; i < count; ++i) values.push_back(read(builder.getInt64(i)));
    for (std::uint64_t i = 0; i < count; ++i) write(builder.getInt64(i), values[i]);
  }
  call.eraseFromParent();
}

void split_if_odd(Instruction& access) {
  Type* type = getLoadStoreType(&access);
  const std::uint64_t length = access_size(access), size = MinAlign(length, 8);
  if (!type->isIntegerTy(8 * length) || isPowerOf2_64(length) || access.isVolatile()) return;
  IRBuilder<> builder(&access);
  IntegerType* piece = builder.getIntNTy(8 * size);
  Value* whole = isa<LoadInst>(access) ? nullptr : access.getOperand(0);
  for (std::uint64_t offset = 0; offset < length; offset += size) {
    Value* address = builder.CreatePtrAdd(*address_of(access), builder.getInt64(offset));
    const Align alignment = commonAlignment(getLoadStoreAlignment(&access), offset);
    Instruction* part = nullptr;
    if (isa<LoadInst>(access)) {
      part = builder.CreateAlignedLoad(piece, address, alignment);
      Value* placed = builder.CreateShl(builder.CreateZExt(part, type), 8 * offset);
      whole = whole ? builder.CreateOr(whole, placed) : placed;
    } else {
      part = builder.CreateAlignedStore(
          builder.CreateTrunc(builder.CreateLShr(whole, 8 * offset), piece), address, alignment);
    }
    part->copyMetadata(access, {LLVMContext::MD_alias_scope, LLVMContext::MD_noalias,
                                LLVMContext::MD_invariant_load});
  }
  if (isa<LoadInst>(access)) access.replaceAllUsesWith(whole);
  access.eraseFromParent();
}

} // namespace

void expand_copies(Function& function, std::uint64_t most_pieces) {
  for (Instruction* access : loads_and_stores(function)) split_if_odd(*access);

  ElementSizes elements;
  for (Instruction* access : loads_and_stores(function))
    if (const Value* object = getUnderlyingObject(*address_of(*access)); isa<AllocaInst>(object))
      elements[object] = MinAlign(elements.lookup(object), access_size(*access));

  SmallVector<Copy> copies;
  std::uint64_t pieces = 0;
  for (Instruction& instruction : instructions(function)) {
    auto* call = dyn_cast<MemIntrinsic>(&instruction);
    if (!call || call->isVolatile() || !isa<ConstantInt>(call->getLength())) continue;
    const std::uint64_t length = cast<ConstantInt>(call->getLength())->getZExtValue();
    const std::uint64_t size = piece_size(*call, length, elements);
    copies.push_back({*call, size, length / size});
    if (length / size <= most_unrolled_pieces) pieces += length / size;
  }
  for (const Copy& copy : copies) expand(copy, pieces > most_pieces ? 2 : most_unrolled_pieces);
}

} // namespace cliffless
