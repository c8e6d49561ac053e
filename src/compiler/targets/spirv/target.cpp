#include "compiler/targets/spirv/target.hpp"

#include "compiler/entry/simt_target.hpp"
#include "compiler/interface/opencl_abi.hpp"
#include "compiler/ir/llvm_passes.hpp"
#include "compiler/lowering/lowering.hpp"
#include "compiler/math/calls.hpp"
#include "compiler/targets/features.hpp"
#include "compiler/targets/spirv/lowering.hpp"

#include <llvm/IR/InstIterator.h>

using namespace llvm;

namespace cliffless::spirv {
namespace {

constexpr std::uint32_t largest_copied_closure = 256;

/// A structure of 16-byte vectors, which a driver aligns as a closure needs.
Type* parameter_type(LLVMContext& context, std::uint64_t bytes) {
  return StructType::get(ArrayType::get(FixedVectorType::get(Type::getInt32Ty(context), 4),
                                        opencl_abi::passed_bytes(bytes) / 16));
}

/// Each becomes an array of words. Nothing may split it after this.
void place_variables_in_private_memory(Function& function) {
  place_variables(function, private_space);
  Type* word = Type::getInt32Ty(function.getContext());
  for (Instruction& instruction : instructions(function)) {
    auto* variable = dyn_cast<AllocaInst>(&instruction);
    if (!variable) continue;
    const std::uint64_t bytes = *variable->getAllocationSize(function.getDataLayout());
    variable->setAllocatedType(
        ArrayType::get(word, std::max<std::uint64_t>(divideCeil(bytes, 4), 1)));
    variable->setOperand(0, ConstantInt::get(word, 1));
    variable->setAlignment(std::max(variable->getAlign(), Align(4)));
  }
}

/// Stores of pointers stay as they are. Intel's driver for CPUs loses track of a private variable
/// whose address is stored as an integer.
void vectorize_accesses(Function& function) {
  SmallVector<StoreInst*> of_pointers;
  for (Instruction& instruction : instructions(function))
    if (auto* store = dyn_cast<StoreInst>(&instruction);
        store && store->isSimple() && store->getValueOperand()->getType()->isPointerTy())
      of_pointers.push_back(store);
  for (StoreInst* store : of_pointers) store->setVolatile(true);
  unify_element_types(function);
  run_passes(function, "infer-alignment,load-store-vectorizer", nullptr);
  for (StoreInst* store : of_pointers) store->setVolatile(false);
}

class SpirvTarget final : public SimtTarget {
public:
  explicit SpirvTarget(const TargetDescription& description) : SimtTarget(description, nullptr) {
    global_address_space = global_space;
    local_address_space = local_space;
    closure_alignment = Align(16);
    code_extension = "spv";
    largest_grid = opencl_abi::largest_grid;
    sub_groups_span_rows = false;
  }

  void adapt(Kernel& kernel) const override {
    if (!has_fp64) print_floats_unpromoted(*kernel.item);
  }

  CallInst* read(IRBuilderBase& b, Register id, unsigned axis) const override {
    constexpr BuiltIn variables[] = {BuiltIn::LocalInvocationId, BuiltIn::WorkgroupId,
                                     BuiltIn::NumWorkgroups};
    return read_built_in(b, variables[static_cast<unsigned>(id)], axis);
  }

  Value* local_memory_of_launch(Function& run) const override {
    return run.getArg(opencl_abi::local_memory);
  }

  void lower_output(Module& module) const override { spirv::lower_output(module); }

  /// Each function has an instruction of its own, so only the lanes are taken apart.
  void lower_math(Module& module) const override {
    rewrite_math_calls(module, [](IRBuilderBase& b, const MathFunction& function, Values x) {
      return for_each_lane(b, x, [&](Values lane) { return call_math(b, function.name, lane); });
    });
  }

  void polish(Kernel& kernel) const override {
    place_constants_in_global_memory(kernel.module, global_space);
    Function& run = *kernel.module.getFunction("cliffless_run");
    run_passes(run, cleanup_passes, nullptr);
    infer_address_spaces(run);
    run_passes(run, "loop-mssa(loop-rotate,licm),early-cse<memssa>", nullptr);
    vectorize_accesses(run);
    run_passes(run,
               "loop(indvars),bound-unrolling,loop-unroll<O3;no-partial;no-runtime;no-peeling>,"
               "sroa<modify-cfg>,"
               "instcombine<no-verify-fixpoint>,simplifycfg,adce",
               nullptr);
  }

  void run_late_passes(Kernel& kernel) const override {
    // The functions of `cliffless check` are inlined too, as a driver would do.
    inline_everything(kernel.module);
    place_constants_in_global_memory(kernel.module, global_space);
    Function& run = *kernel.module.getFunction("cliffless_run");
    run_passes(run, "sroa<modify-cfg>,lower-constant-intrinsics,expand-reductions,scalarizer",
               nullptr);
    place_variables_in_private_memory(run);
    infer_address_spaces(run);
    lower_atomics(run, *this);
    lower_intrinsics(run);
    run_passes(run, "lower-switch,unreachableblockelim,dce", nullptr);
    mark_local_barriers(run);
    legalize_types(run, *this);
    // InstCombine would bring back what has just been lowered.
    run_passes(run, "early-cse,adce", nullptr);
    expand_constant_expressions(run);
    if (!has_feature(*this, opencl_abi::vectorizing_driver)) return;
    shape_for_vectorizing_driver(run, *this);
    work_around_cpu_driver(run);
  }

  std::string emit(Module& module, Format format) const override {
    if (format == Format::loadable) return write_module(module);
    std::string text;
    raw_string_ostream(text) << module;
    return text;
  }

private:
  Function& declare_kernel(Kernel& kernel) const override {
    IRBuilder<> b(kernel.module.getContext());
    const std::uint32_t closure_size = kernel.facts.closure_size;
    // A driver copies a parameter to each work-item's private memory if it is indexed at run time.
    const bool is_table = closure_size > largest_copied_closure &&
                          !argument(*kernel.item, Parameter::closure)->use_empty();
    const bool by_address = kernel.plan.closure_by_address =
        is_table || opencl_abi::parameter_bytes(closure_size) > most_parameter_bytes;
    Function& run =
        *Function::Create(FunctionType::get(b.getVoidTy(),
                                            {b.getPtrTy(by_address ? global_space : private_space),
                                             b.getPtrTy(private_space), b.getPtrTy(local_space),
                                             b.getPtrTy(global_space)},
                                            false),
                          GlobalValue::ExternalLinkage, "cliffless_run", kernel.module);
    run.setConvergent();
    const auto by_value = [&](unsigned index, std::uint64_t size) {
      run.addParamAttr(
          index, Attribute::getWithByValType(b.getContext(), parameter_type(b.getContext(), size)));
    };
    if (!by_address) by_value(opencl_abi::closure, closure_size);
    by_value(opencl_abi::launch, sizeof(LaunchArguments));
    run.addParamAttr(opencl_abi::local_memory,
                     Attribute::getWithAlignment(b.getContext(), Align(128)));
    return run;
  }

  void describe_block(Function& run, const std::array<Value*, 3>& threads) const override {
    if (!all_of(threads, IsaPred<ConstantInt>)) return;
    run.setMetadata(
        block_size_mark,
        MDNode::get(run.getContext(), map_to_vector(threads, [](Value* count) -> Metadata* {
                      return ValueAsMetadata::get(count);
                    })));
  }
};

} // namespace

std::unique_ptr<Target> create_target(const TargetDescription& description) {
  return std::make_unique<SpirvTarget>(description);
}

} // namespace cliffless::spirv
