// Lets large outputs bypass the cache.
//
//   out[x] = ...     =>     out[x] = ..., !nontemporal
//
// An ordinary store first reads its cache line, so a copy moves three bytes for every two. This
// applies to arrays that the kernel never reads, that every lane writes in aligned runs, and that
// are too large to be still in the cache when the next kernel wants them.
#include "optimizer/analysis/accesses.hpp"
#include "optimizer/passes/passes.hpp"

#include <llvm/Analysis/ValueTracking.h>

using namespace llvm;

namespace cliffless {
namespace {

/// A core's share of a large server cache is smaller than the whole.
constexpr std::uint64_t largest_useful_cache = 32 << 20;
/// More streams than a core has write-combining buffers evict each other half filled.
constexpr std::size_t most_streams = 4;

bool is_write_only(const Kernel& kernel, const Value& pointer) {
  const PointerFact* fact = kernel.pointer_fact(pointer);
  if (!fact || !fact->group) return false;
  return none_of(kernel.signature.fields, [&](const ClosureField& field) {
    if (!field.read) return false;
    const auto group = kernel.facts.pointers[kernel.rank_in_kind(field)].group;
    return !group || group == fact->group;
  });
}

} // namespace

void mark_streaming_stores(Kernel& kernel) {
  if (!kernel.is_simd() || kernel.lanes == 1 || kernel.plan.tile_is_group) return;
  const std::uint64_t cache = std::min(kernel.target.cache_bytes, largest_useful_cache);
  for (Function* body : kernel.bodies()) {
    const LaneShapes shapes(*body, kernel.lanes);
    SmallVector<Instruction*> stores;
    std::uint64_t bytes = 0;
    for (Instruction* access : loads_and_stores(*body)) {
      const Value* address = *address_of(*access);
      const std::uint64_t size = access_size(*access);
      if (isa<StoreInst>(access) && !access->isAtomic() &&
          !shapes.loops.getLoopFor(access->getParent()) && shapes[address].stride == size &&
          size * kernel.lanes >= 16 && shapes[address].zero_bits >= 4 &&
          is_write_only(kernel, *getUnderlyingObject(address))) {
        stores.push_back(access);
        bytes += size * kernel.facts.volume;
      }
    }
    if (stores.size() > most_streams || bytes < cache / 2) continue;
    for (Instruction* store : stores) {
      Constant* one = ConstantInt::get(Type::getInt32Ty(store->getContext()), 1);
      store->setMetadata(LLVMContext::MD_nontemporal,
                         MDNode::get(store->getContext(), ConstantAsMetadata::get(one)));
      kernel.streams = true;
      kernel.remark(Pass::stream, true, store, "this store bypasses the cache");
    }
  }
}

} // namespace cliffless
