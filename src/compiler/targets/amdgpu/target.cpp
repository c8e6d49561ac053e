#include "compiler/targets/amdgpu/target.hpp"

#include "compiler/entry/simt_target.hpp"
#include "compiler/interface/amdgpu_abi.hpp"
#include "compiler/ir/llvm_passes.hpp"
#include "compiler/lowering/lowering.hpp"
#include "compiler/targets/amdgpu/lowering.hpp"
#include "support/error.hpp"

#include <llvm/ADT/StringExtras.h>
#include <llvm/IR/DebugInfo.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicsAMDGPU.h>
#include <llvm/Support/AMDGPUAddrSpace.h>
#include <llvm/Support/TargetSelect.h>

using namespace llvm;

namespace cliffless::amdgpu {
namespace {

/// ROCm loads version 6, which LLVM would write, only from 6.1 on.
constexpr std::uint32_t code_object_version = 500;
/// Of the parameters beside the closure.
constexpr std::uint32_t room_for_launch_arguments = 256;
/// Where HSA's dispatch packet has the 16-bit size of a work-group, and the 32-bit one of the grid.
constexpr unsigned group_size_offset = 4, grid_size_offset = 12;

constexpr Intrinsic::ID id_registers[][3] = {
    {Intrinsic::amdgcn_workitem_id_x, Intrinsic::amdgcn_workitem_id_y,
     Intrinsic::amdgcn_workitem_id_z},
    {Intrinsic::amdgcn_workgroup_id_x, Intrinsic::amdgcn_workgroup_id_y,
     Intrinsic::amdgcn_workgroup_id_z}};

void register_with_llvm() {
  LLVMInitializeAMDGPUTargetInfo();
  LLVMInitializeAMDGPUTarget();
  LLVMInitializeAMDGPUTargetMC();
  LLVMInitializeAMDGPUAsmPrinter();
}

/// Turns "sramecc+:xnack-" into "+sramecc,-xnack". Code that names neither runs with any setting.
TargetMachine* machine_of(TargetDescription target) {
  if (version_of(target).Major < 9)
    throw cliffless::Error(cliffless::Error::Kind::unsupported,
                           "the AMD GPU " + target.cpu + " is unknown, or older than gfx900");
  SmallVector<std::string> features;
  for (const StringRef feature : split(target.features, ':'))
    if (is_contained({"sramecc", "xnack"}, feature.rtrim("+-")))
      features.push_back(feature.back() + feature.drop_back().str());
  target.features = join(features, ",");
  return machine_for(target, register_with_llvm);
}

/// LLVM has the driver provide every input that no attribute rules out, and some of them make HIP
/// allocate a heap or ask for PCIe atomics.
void rule_out_unused_inputs(Function& function) {
  for (const char* input : {"cluster-id-x", "cluster-id-y", "cluster-id-z", "completion-action",
                            "default-queue", "dispatch-id", "heap-ptr", "hostcall-ptr",
                            "implicitarg-ptr", "lds-kernel-id", "multigrid-sync-arg", "queue-ptr"})
    function.addFnAttr(std::string("amdgpu-no-") + input);
  const auto rule_out_unless_read = [&](Intrinsic::ID input) {
    std::string name = Intrinsic::getBaseName(input).drop_front(strlen("llvm.amdgcn.")).str();
    replace(name, '.', '-');
    const Function* read = Intrinsic::getDeclarationIfExists(function.getParent(), input);
    if (!read || read->use_empty() || function.hasLocalLinkage())
      function.addFnAttr("amdgpu-no-" + name);
  };
  for (const auto& axes : id_registers) for_each(axes, rule_out_unless_read);
  rule_out_unless_read(Intrinsic::amdgcn_dispatch_ptr);
  function.addFnAttr("amdgpu-agpr-alloc", "0"); // They serve matrix instructions.
}

class AmdgpuTarget final : public SimtTarget {
public:
  explicit AmdgpuTarget(const TargetDescription& description)
      : SimtTarget(description, machine_of(description)) {
    global_address_space = AMDGPUAS::GLOBAL_ADDRESS;
    local_address_space = AMDGPUAS::LOCAL_ADDRESS;
    closure_alignment = Align(16);
    largest_grid = amdgpu_abi::largest_grid;
    most_table_bytes = 32 << 10;    // Two blocks share a compute unit's 64 KiB.
    most_private_bytes = 127 << 10; // A wavefront of 64 has just under 8 MiB.
  }

  /// Our passes give variables generic addresses, which LLVM allows only without this triple.
  void adapt(Kernel& kernel) const override {
    const std::uint64_t size = module_flag(kernel.module, "cliffless.sub_group_size", 1);
    if (size > wavefront_size(*this))
      throw cliffless::Error(cliffless::Error::Kind::unsupported,
                             cpu + " has no sub-groups of " + std::to_string(size));
    kernel.module.setTargetTriple(Triple());
    kernel.module.setDataLayout(data_layout() + "-A0-G0");
  }

  CallInst* read(IRBuilderBase& b, Register id, unsigned axis) const override {
    if (id != Register::block_count)
      return b.CreateIntrinsic(id_registers[static_cast<unsigned>(id)][axis], {});
    Value* packet = b.CreateIntrinsic(Intrinsic::amdgcn_dispatch_ptr, {});
    const auto size = [&](Type* type, unsigned offset) {
      Value* sizes = b.CreatePtrAdd(packet, b.getInt64(offset));
      return b.CreateZExt(b.CreateLoad(type, b.CreateConstGEP1_64(type, sizes, axis)),
                          b.getInt32Ty());
    };
    Value* threads = size(b.getInt32Ty(), grid_size_offset);
    Value* blocks = b.CreateUDiv(threads, size(b.getInt16Ty(), group_size_offset));
    return b.CreateIntrinsic(Intrinsic::umax, b.getInt32Ty(), {blocks, b.getInt32(1)});
  }

  Value* local_memory_of_launch(Function& run) const override {
    return declare_dynamic_local_memory(*run.getParent(), local_address_space);
  }

  void lower_output(Module& module) const override { amdgpu::lower_output(module); }
  void lower_math(Module& module) const override { lower_math_to_ocml(module, *this); }

  void polish(Kernel& kernel) const override {
    Function& run = *kernel.module.getFunction("cliffless_run");
    run_passes(run, "sroa<modify-cfg>", machine);
    kernel.module.setDataLayout(data_layout());
    place_variables(run, AMDGPUAS::PRIVATE_ADDRESS);
    polish_for_gpu(kernel.module, *this);
  }

  void run_late_passes(Kernel& kernel) const override {
    Module& module = kernel.module;
    link_output(module);
    place_constants_in_global_memory(module, global_address_space);
    bool has_variables = false;
    for (Function& function : module) {
      if (function.isDeclaration()) continue;
      function.removeFnAttr(Attribute::AlwaysInline); // Output and checks have many callers.
      function.setUWTableKind(UWTableKind::None);
      place_variables(function, AMDGPUAS::PRIVATE_ADDRESS);
      has_variables |= any_of(instructions(function), IsaPred<AllocaInst>);
      keep_float_updates_apart(function);
      keep_arithmetic_exact(function);
      freeze_constant_addresses(function);
      freeze_wrapping_indices(function);
      unify_element_types(function);
      rule_out_unused_inputs(function);
    }
    if (!has_variables)
      for (Function& function : module)
        if (!function.isDeclaration()) function.addFnAttr("amdgpu-no-flat-scratch-init");
    module.setTargetTriple(Triple(triple));
    module.setModuleFlag(Module::Override, "amdhsa_code_object_version", code_object_version);
  }

  std::string emit(Module& module, Format format) const override {
    StripDebugInfo(module);
    machine->Options.MCOptions.AsmVerbose = format == Format::assembly;
    return generate_code(module, *machine,
                         format == Format::assembly ? CodeGenFileType::AssemblyFile
                                                    : CodeGenFileType::ObjectFile);
  }

private:
  /// Structs are laid out as on the host, which aligns 128-bit integers more than AMD does.
  std::string data_layout() const {
    return machine->createDataLayout().getStringRepresentation() + "-i128:128";
  }

  Function& declare_kernel(Kernel& kernel) const override {
    IRBuilder<> b(kernel.module.getContext());
    const bool by_address = kernel.plan.closure_by_address =
        kernel.facts.closure_size > most_parameter_bytes - room_for_launch_arguments;
    // A parameter that is passed by value is read in place.
    SmallVector<Type*> parameters(has_output(kernel.module) ? 3 : 2,
                                  b.getPtrTy(AMDGPUAS::CONSTANT_ADDRESS));
    if (by_address) parameters[amdgpu_abi::closure] = b.getPtrTy(global_address_space);
    Function& run = *Function::Create(FunctionType::get(b.getVoidTy(), parameters, false),
                                      GlobalValue::ExternalLinkage, "cliffless_run", kernel.module);
    run.setCallingConv(CallingConv::AMDGPU_KERNEL);
    run.setVisibility(GlobalValue::ProtectedVisibility);
    run.setConvergent();
    run.setDoesNotThrow();
    const auto by_value = [&](unsigned index, std::uint64_t size, Align alignment) {
      run.addParamAttr(
          index, Attribute::getWithByRefType(b.getContext(), ArrayType::get(b.getInt8Ty(), size)));
      run.addParamAttr(index, Attribute::getWithAlignment(b.getContext(), alignment));
    };
    if (!by_address)
      by_value(amdgpu_abi::closure, std::max(kernel.facts.closure_size, 1U), closure_alignment);
    by_value(amdgpu_abi::launch, sizeof(LaunchArguments), Align(8));
    if (run.arg_size() > amdgpu_abi::output)
      by_value(amdgpu_abi::output, sizeof(amdgpu_abi::Output), Align(8));
    return run;
  }

  void describe_block(Function& run, const std::array<Value*, 3>& threads) const override {
    run.addFnAttr("amdgpu-flat-work-group-size",
                  "1," + std::to_string(most_threads_in(threads, most_threads)));
  }

  void lower_synchronization(Function& run) const override {
    amdgpu::lower_synchronization(run, wavefront_size(*this));
  }
};

} // namespace

std::unique_ptr<Target> create_target(const TargetDescription& description) {
  return std::make_unique<AmdgpuTarget>(description);
}

} // namespace cliffless::amdgpu
