#include "compiler/targets/nvptx/target.hpp"

#include "compiler/entry/simt_target.hpp"
#include "compiler/ir/llvm_passes.hpp"
#include "compiler/lowering/lowering.hpp"
#include "compiler/targets/nvptx/lowering.hpp"

#include <llvm/IR/IntrinsicsNVPTX.h>
#include <llvm/Support/NVPTXAddrSpace.h>
#include <llvm/Support/TargetSelect.h>

using namespace llvm;

namespace cliffless::nvptx {
namespace {

/// Of the parameters beside the closure.
constexpr std::uint32_t room_for_launch_arguments = 256;
/// The first architecture whose threads can find those with the same value.
constexpr unsigned first_with_match = 70;
/// The first on which a part of a warp makes progress while another spins.
constexpr unsigned first_with_independent_threads = 70;

void register_with_llvm() {
  LLVMInitializeNVPTXTargetInfo();
  LLVMInitializeNVPTXTarget();
  LLVMInitializeNVPTXTargetMC();
  LLVMInitializeNVPTXAsmPrinter();
}

class NvptxTarget final : public SimtTarget {
public:
  explicit NvptxTarget(const TargetDescription& description)
      : SimtTarget(description, machine_for(description, register_with_llvm)) {
    global_address_space = NVPTXAS::ADDRESS_SPACE_GLOBAL;
    local_address_space = NVPTXAS::ADDRESS_SPACE_SHARED;
    closure_alignment = Align(16);
    code_extension = "ptx";
    largest_grid = {INT32_MAX, 65535, 65535};
    most_table_bytes = 40 << 10; // Of the 48 KiB that a kernel may declare.
    merges_updates_in_sub_groups = architecture_of(description) >= first_with_match;
    if (architecture_of(description) >= first_with_independent_threads)
      threads_in_shared_warp = warp_size;
  }

  CallInst* read(IRBuilderBase& builder, Register id, unsigned axis) const override {
    using namespace Intrinsic;
    constexpr ID registers[][3] = {
        {nvvm_read_ptx_sreg_tid_x, nvvm_read_ptx_sreg_tid_y, nvvm_read_ptx_sreg_tid_z},
        {nvvm_read_ptx_sreg_ctaid_x, nvvm_read_ptx_sreg_ctaid_y, nvvm_read_ptx_sreg_ctaid_z},
        {nvvm_read_ptx_sreg_nctaid_x, nvvm_read_ptx_sreg_nctaid_y, nvvm_read_ptx_sreg_nctaid_z}};
    return builder.CreateIntrinsic(registers[static_cast<unsigned>(id)][axis], {});
  }

  Value* local_memory_of_launch(Function& run) const override {
    return declare_dynamic_local_memory(*run.getParent(), local_address_space);
  }

  void lower_output(Module& module) const override { nvptx::lower_output(module); }
  void lower_math(Module& module) const override { lower_math_to_libdevice(module, *this); }

  void polish(Kernel& kernel) const override { polish_for_gpu(kernel.module, *this); }

  void run_late_passes(Kernel& kernel) const override {
    if (!kernel.disabled.contains(Pass::stream)) prefetch_streams(kernel);
    select_dot_products(kernel);
    test_after_step(kernel);
    for_each(kernel.module, hide_constants_from_approximations);
    for_each(kernel.module, freeze_wrapping_indices);
    for_each(kernel.module, unify_element_types);
  }

  std::string emit(Module& module, Format format) const override {
    machine->Options.MCOptions.AsmVerbose = format == Format::assembly;
    return keep_negative_zeros(
        truncate_before_stores(generate_code(module, *machine, CodeGenFileType::AssemblyFile)));
  }

private:
  Function& declare_kernel(Kernel& kernel) const override {
    LLVMContext& context = kernel.module.getContext();
    Type* pointer = PointerType::getUnqual(context);
    Function& run =
        *Function::Create(FunctionType::get(Type::getVoidTy(context), {pointer, pointer}, false),
                          GlobalValue::ExternalLinkage, "cliffless_run", kernel.module);
    run.setCallingConv(CallingConv::PTX_Kernel);
    run.setConvergent();
    // Leaves registers for a second block, which computes while the first waits at a barrier.
    if (kernel.is_tiled) run.addFnAttr("nvvm.minctasm", "2");
    kernel.plan.has_small_sub_groups =
        module_flag(kernel.module, "cliffless.sub_group_size", warp_size) < warp_size;
    const auto by_value = [&](unsigned index, std::uint64_t size, Align alignment) {
      run.addParamAttr(index, Attribute::getWithByValType(
                                  context, ArrayType::get(Type::getInt8Ty(context), size)));
      run.addParamAttr(index, Attribute::getWithAlignment(context, alignment));
    };
    kernel.plan.closure_by_address =
        kernel.facts.closure_size > most_parameter_bytes - room_for_launch_arguments;
    if (!kernel.plan.closure_by_address)
      by_value(0, std::max(kernel.facts.closure_size, 1U), closure_alignment);
    by_value(1, sizeof(LaunchArguments), Align(8));
    return run;
  }

  void describe_block(Function& run, const std::array<Value*, 3>& threads) const override {
    run.addFnAttr("nvvm.maxntid", std::to_string(most_threads_in(threads, most_threads)));
  }

  void lower_synchronization(Function& run) const override {
    lower_group_operations(run);
    merge_warp_updates(run);
    lower_atomics(run);
  }
};

} // namespace

std::unique_ptr<Target> create_target(const TargetDescription& description) {
  return std::make_unique<NvptxTarget>(description);
}

} // namespace cliffless::nvptx
