// Lets large outputs bypass the cache.
//
//   out[x] = ...     =>     out[x] = ..., !nontemporal
//
// An ordinary store first reads its cache line, so a copy moves three bytes for every two. This
// applies to arrays that the kernel never reads, that neighbouring lanes write side by side, and
// that are too large to be still in the cache when the next kernel wants them.
//
// Such stores must be aligned. If a lone output's rows are not, each row starts with a short run of
// lanes, after which they are. That holds if the address is `row + size * x`, where `row` does not
// depend on x.
//
// They may also be overtaken by later stores, until the fence that ends a thread's share of the
// launch. So a kernel that may release its results before then keeps ordinary stores.
#include "compiler/analysis/accesses.hpp"
#include "compiler/analysis/pointer_operands.hpp"
#include "compiler/analysis/pure_copier.hpp"
#include "compiler/analysis/slice.hpp"
#include "compiler/passes/passes.hpp"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/InstIterator.h>

using namespace llvm;

namespace cliffless {
namespace {

/// A core's share of a large server cache is smaller than the whole.
constexpr std::uint64_t largest_useful_cache = 32 << 20;
/// More streams than a core has write-combining buffers evict each other half filled.
constexpr std::size_t most_streams = 4;
constexpr unsigned needed_zero_bits = 4;
constexpr std::uint64_t line_bytes = 64;

bool is_write_only(const Kernel& kernel, Function& body, const Value& pointer) {
  const PointerFact* fact = kernel.pointer_fact(pointer);
  if (!fact || !fact->group) return false;
  const auto may_overlap = [&](const Value* object) {
    const PointerFact* other = kernel.pointer_fact(*object);
    return other && other->group == fact->group;
  };
  return none_of(pointer_operands(body), [&](const PointerOperand& operand) {
    return operand.reads && any_of(underlying_objects(operand.address), may_overlap);
  });
}

bool may_release(const Instruction& instruction) {
  if (const auto* store = dyn_cast<StoreInst>(&instruction))
    return store->isVolatile() || isReleaseOrStronger(store->getOrdering());
  if (const auto* update = dyn_cast<AtomicRMWInst>(&instruction))
    return isReleaseOrStronger(update->getOrdering());
  return isa<FenceInst, AtomicCmpXchgInst>(instruction);
}

/// The stores that would gain, if they were aligned.
SmallVector<Instruction*> large_outputs(const Kernel& kernel, Function& body,
                                        const LaneShapes& shapes) {
  if (!kernel.target.has_streaming_stores || kernel.lanes == 1 || kernel.plan.tile_is_group)
    return {};
  if (any_of(instructions(body), may_release)) return {};
  SmallVector<Instruction*> stores;
  std::uint64_t bytes = 0;
  for (Instruction* access : loads_and_stores(body)) {
    Value* address = *address_of(*access);
    const std::uint64_t size = access_size(*access);
    if (isa<StoreInst>(access) && !access->isAtomic() && likely_stride(shapes, address) == size &&
        size * kernel.lanes >= 1 << needed_zero_bits &&
        is_write_only(kernel, body, *getUnderlyingObject(address))) {
      const bool repeats = shapes.loops.getLoopFor(access->getParent());
      const bool fills_lines = kernel.is_tiled && size * kernel.lanes >= line_bytes &&
                               shapes[address].zero_bits >= Log2_64(line_bytes);
      if (repeats && kernel.runs_in_tile == 1 && !fills_lines) continue;
      stores.push_back(access);
      bytes += size * kernel.volume * (repeats && !kernel.is_tiled ? 4 : 1);
    }
  }
  const bool gains = stores.size() <= most_streams &&
                     bytes >= std::min(kernel.target.cache_bytes, largest_useful_cache) / 2;
  return gains ? stores : SmallVector<Instruction*>();
}

void stream(Kernel& kernel, Instruction& store) {
  Constant* one = ConstantInt::get(Type::getInt32Ty(store.getContext()), 1);
  store.setMetadata(LLVMContext::MD_nontemporal,
                    MDNode::get(store.getContext(), ConstantAsMetadata::get(one)));
  kernel.streams = true;
  kernel.remark(Pass::stream, true, &store, "this store bypasses the cache");
}

/// A function of the item's parameters that computes a pure value of it. Null for any other value.
Function* function_for(Value& value, Function& item) {
  Function* function =
      Function::Create(FunctionType::get(value.getType(), item.getFunctionType()->params(), false),
                       GlobalValue::InternalLinkage, "cliffless.output", item.getParent());
  IRBuilder<> builder(BasicBlock::Create(item.getContext(), "", function));
  PureCopier copier(builder);
  if (Value* copy = copier.copy(&value); copy && copier.is_exact() == builder.getTrue()) {
    builder.CreateRet(copy);
    return function;
  }
  function->eraseFromParent();
  return nullptr;
}

} // namespace

void align_output_rows(Kernel& kernel) {
  Function& item = *kernel.item;
  const LaneShapes shapes(item, kernel.lanes);
  const SmallVector<Instruction*> stores = large_outputs(kernel, item, shapes);
  if (stores.size() != 1 || kernel.runs_in_tile > 1 ||
      kernel.extents[0].value.value_or(UINT64_MAX) < 32 * kernel.lanes)
    return;

  LinearForm address = LinearForm::of(*address_of(*stores[0]), item.getDataLayout());
  const Value* x = argument(item, Parameter::position);
  const std::uint64_t size = access_size(*stores[0]);
  unsigned zero_bits =
      std::min<unsigned>(shapes[address.root].zero_bits, countr_zero(address.constant));
  for (const Term& term : address.terms) {
    if (term.value == x) continue;
    if (depends_on(*term.value, [&](const Value& source) { return &source == x; })) return;
    zero_bits = std::min(zero_bits, shapes[term.value].zero_bits + countr_zero(term.factor));
  }
  if (zero_bits >= needed_zero_bits || zero_bits < Log2_64(size) || address.factor_of(x) != size)
    return;

  IRBuilder<> builder(stores[0]);
  Value* plain = address.emit(builder);
  Function* output = function_for(*plain, item);
  erase_dead_code(item);
  if (!output) return;
  kernel.output = {output, size};
  allow_any_start(item);
  stream(kernel, *stores[0]);
}

void mark_streaming_stores(Kernel& kernel) {
  if (kernel.output) return;
  for (Function* body : kernel.bodies()) {
    const LaneShapes shapes(*body, kernel.lanes);
    for (Instruction* store : large_outputs(kernel, *body, shapes)) {
      const Shape shape = shapes[*address_of(*store)];
      if (shape.stride != access_size(*store) || shape.zero_bits < needed_zero_bits) continue;
      stream(kernel, *store);
    }
  }
}

} // namespace cliffless
