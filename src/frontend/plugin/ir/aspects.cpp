// Finds the optional features in a function's code. What our headers compute on the way, such as
// the double in the fma of three halves, is not the program's concern: there only the types in
// memory count.
#include "frontend/plugin/ir/aspects.hpp"

#include "compiler/interface/source_marks.hpp"
#include "frontend/plugin/ir/clone_kernel.hpp"
#include "frontend/plugin/ir/diagnostics.hpp"

#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Instructions.h>
#include <sycl/aspect.hpp>

namespace cliffless::plugin {
namespace {

using namespace llvm;

struct Feature {
  sycl::aspect aspect;
  StringRef aspect_name, description;
};

constexpr Feature halves{sycl::aspect::fp16, "fp16", "sycl::half"},
    doubles{sycl::aspect::fp64, "fp64", "double"},
    wide_atomics{sycl::aspect::atomic64, "atomic64", "a 64-bit atomic operation"};

bool is_wide_atomic(const Instruction& instruction) {
  Type* type = instruction.isAtomic() ? instruction.getAccessType() : nullptr;
  return type && instruction.getDataLayout().getTypeSizeInBits(type) == 64;
}

class FeatureFinder {
public:
  FeatureFinder(const Function& function, std::uint64_t listed)
      : function_(function), known_(listed) {}

  /// `place` is the last line of the program's own on the way here.
  void visit(const Function& code, const DILocation* place) {
    if (code.isDeclaration() || !seen_.insert(&code).second) return;
    // A stream widens all that it prints, and needs no aspect.
    if (code.getName().starts_with("_ZNK12cliffless_v14sycl6detail12StreamWriter")) return;

    const bool is_own = !is_in_library(*code.getSubprogram());
    for (const Instruction& instruction : instructions(code)) {
      if (is_own && instruction.getDebugLoc()) place = instruction.getDebugLoc();
      if (is_wide_atomic(instruction)) warn_once(wide_atomics, place);
      if (is_own || isa<LoadInst, StoreInst>(instruction)) {
        visit(*instruction.getType(), place);
        for (const Value* operand : instruction.operand_values()) visit(*operand->getType(), place);
      }
      if (const auto* call = dyn_cast<CallInst>(&instruction); call && call->getCalledFunction())
        visit(*call->getCalledFunction(), place);
    }
  }

private:
  void visit(const Type& type, const DILocation* place) {
    if (type.getScalarType()->isHalfTy()) warn_once(halves, place);
    if (type.getScalarType()->isDoubleTy()) warn_once(doubles, place);
  }

  void warn_once(const Feature& feature, const DILocation* place) {
    const std::uint64_t bit = std::uint64_t{1} << static_cast<unsigned>(feature.aspect);
    if ((known_ & bit) != 0) return;
    known_ |= bit;
    diagnose(function_, DebugLoc(place),
             "this uses " + feature.description +
                 ", but [[sycl::device_has]] does not list aspect::" + feature.aspect_name,
             DS_Warning);
  }

  const Function& function_;
  std::uint64_t known_; ///< Listed, or already reported.
  SmallPtrSet<const Function*, 16> seen_;
};

} // namespace

void check_listed_aspects(Module& host, const AttributeMap& attributes) {
  if (attributes.empty()) return;
  for (Function& function : host) {
    const std::optional<std::uint64_t> listed = attributes.lookup(&function).aspects;
    if (!listed || function.isDeclaration()) continue;
    // A clone has lost the branches that only the host takes.
    const KernelModule clone = clone_kernel({{item_entry, &function}});
    FeatureFinder(function, *listed).visit(*clone.module->getFunction(item_entry), nullptr);
  }
}

} // namespace cliffless::plugin
