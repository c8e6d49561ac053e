#include "compiler/targets/x86/target.hpp"

#include "compiler/entry/simd_target.hpp"
#include "compiler/ir/llvm_passes.hpp"
#include "compiler/targets/x86/lowering.hpp"

#include <llvm/IR/IntrinsicsX86.h>
#include <llvm/Support/TargetSelect.h>

using namespace llvm;

namespace cliffless::x86 {
namespace {

void register_with_llvm() {
  LLVMInitializeX86TargetInfo();
  LLVMInitializeX86Target();
  LLVMInitializeX86TargetMC();
  LLVMInitializeX86AsmPrinter();
}

class X86Target final : public SimdTarget {
public:
  explicit X86Target(const TargetDescription& description)
      : SimdTarget(description, machine_for(description, register_with_llvm)) {
    const bool has_avx512 = vector_bytes == 64, has_avx2 = vector_bytes >= 32;
    has_vector_lanes = true;
    vector_registers = has_avx512 ? 32 : 16;
    has_mask_registers = has_avx512;
    if (has_avx2) narrowest_masked_element = has_avx512 ? 1 : 4;
    if (has_avx512)
      narrowest_permuted_element = StringRef(features + ",").contains("+avx512vbmi,") ? 1 : 2;
    has_streaming_stores = true;
    most_table_bytes = 256 << 10;
    prefers_inline_math = has_fma;
  }

  Value* permute(IRBuilderBase& builder, Value* table, Value* indices) const override {
    constexpr Intrinsic::ID by_width[] = {
        Intrinsic::x86_avx512_permvar_qi_512, Intrinsic::x86_avx512_permvar_hi_512,
        Intrinsic::x86_avx512_permvar_si_512, Intrinsic::x86_avx512_permvar_di_512};
    return builder.CreateIntrinsic(by_width[Log2_32(table->getType()->getScalarSizeInBits() / 8)],
                                   {table, indices});
  }

  void lower_math(Module& module) const override { lower_math_to_sleef(module, *this); }

  void run_late_passes(Kernel& kernel) const override {
    narrow_products(kernel);
    lower_masks(kernel);
    cut_long_blocks(kernel);
  }

private:
  void fence_streaming_stores(IRBuilderBase& builder) const override {
    builder.CreateIntrinsic(Intrinsic::x86_sse_sfence, {});
  }
};

} // namespace

std::unique_ptr<Target> create_target(const TargetDescription& description) {
  return std::make_unique<X86Target>(description);
}

} // namespace cliffless::x86
