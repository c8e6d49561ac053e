// Answers the question of address_space_cast, from where each pointer comes from.
//
//   p = select c, %alloca, %local_memory         in_local = select c, false, true
//   __cliffless_may_be_in_space(p, local)   =>
//
// A pointer that was loaded from other memory than the closure may be in any space.
#include "compiler/analysis/named_calls.hpp"
#include "compiler/prepare/prepare.hpp"

#include <llvm/Analysis/ValueTracking.h>

using namespace llvm;

namespace cliffless {
namespace {

/// The values of sycl::access::address_space that are asked for.
enum class Space : std::uint8_t { global = 0, local = 1, private_ = 3 };

Value* object_of(Value* pointer) { return getUnderlyingObject(pointer, /*MaxLookup=*/0); }

bool is_closure(const Value* object) {
  const auto* parameter = dyn_cast<Argument>(object);
  return parameter && parameter->getArgNo() == index_of(Parameter::closure);
}

class Membership {
public:
  Membership(Space space, bool is_hierarchical)
      : space_(space), is_hierarchical_(is_hierarchical) {}

  /// An i1 that is available wherever the pointer is.
  Value* of(Value* pointer) {
    Value* object = object_of(pointer);
    if (Value* known = answers_.lookup(object)) return known;
    if (auto* choice = dyn_cast<SelectInst>(object)) {
      Value *first = of(choice->getTrueValue()), *second = of(choice->getFalseValue());
      return answers_[object] =
                 IRBuilder<>(choice).CreateSelect(choice->getCondition(), first, second);
    }
    if (auto* merge = dyn_cast<PHINode>(object)) {
      IRBuilder<> builder(merge);
      PHINode* answer = builder.CreatePHI(builder.getInt1Ty(), merge->getNumIncomingValues());
      answers_[object] = answer;
      for (auto [value, block] : zip(merge->incoming_values(), merge->blocks()))
        answer->addIncoming(of(value), block);
      return answer;
    }
    return ConstantInt::getBool(object->getContext(), admits(object));
  }

private:
  bool admits(Value* object) const {
    if (isa<AllocaInst>(object) || is_closure(object))
      return space_ == Space::private_ || (space_ == Space::local && is_hierarchical_);
    if (as_call_of(object, "__cliffless_local_memory") ||
        as_call_of(object, "__cliffless_group_variable"))
      return space_ == Space::local;
    if (auto* load = dyn_cast<LoadInst>(object))
      if (is_closure(object_of(load->getPointerOperand()))) return space_ == Space::global;
    return true;
  }

  const Space space_;
  const bool is_hierarchical_;
  DenseMap<Value*, Value*> answers_;
};

} // namespace

void resolve_address_spaces(Module& module) {
  bool is_hierarchical = false;
  lower_calls(module, "__cliffless_hierarchical", [&](CallInst&) {
    is_hierarchical = true;
    return nullptr;
  });
  lower_calls(module, "__cliffless_may_be_in_space", [&](CallInst& call) {
    const auto space = Space(constant_operand(call, 1));
    return Membership(space, is_hierarchical).of(call.getArgOperand(0));
  });
}

} // namespace cliffless
