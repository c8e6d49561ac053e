#include "compiler/ir/llvm_passes.hpp"

#include "compiler/ir/bound_unrolling.hpp"
#include "os/lifecycle.hpp"
#include "os/lock_order.hpp"
#include "support/error.hpp"

#include <llvm/Analysis/AliasAnalysis.h>
#include <llvm/Analysis/TargetLibraryInfo.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Instructions.h>
#include <llvm/IR/LegacyPassManager.h>
#include <llvm/IR/Module.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/PassInfo.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Support/ErrorHandling.h>
#include <llvm/Target/TargetMachine.h>
#include <llvm/Transforms/Scalar/InferAddressSpaces.h>
#include <llvm/Transforms/Utils/Cloning.h>

#include <map>
#include <utility>

using namespace llvm;

namespace cliffless {
namespace {

/// Kernels have no C library, so no pass may introduce or fold a call of one.
TargetLibraryInfoImpl no_library(const Module& module) {
  TargetLibraryInfoImpl library(module.getTargetTriple());
  library.disableAllFunctions();
  return library;
}

/// LLVM would end the process. Its frames have unwind tables, so this only leaks what they own.
[[noreturn]] void throw_fatal_error(void*, const char* reason, bool) {
  throw Error(Error::Kind::build,
              std::string("the kernel cannot be compiled for this device: ") + reason);
}

/// Leaves out two passes. LLVM 22's straight-line strength reduction takes p[int(i + 1)] for the
/// neighbour of p[int(i)], also where the sum wraps around, and narrowing has already given true
/// neighbours one base. Scheduling after register allocation takes time in the square of a block's
/// length, for cores that reorder instructions themselves.
class CodeGenerator : public legacy::PassManager {
public:
  void add(llvm::Pass* pass) override {
    const PassInfo* info = llvm::Pass::lookupPassInfo(pass->getPassID());
    if (info && is_contained({"slsr", "post-RA-sched"}, info->getPassArgument()))
      delete pass;
    else
      PassManager::add(pass);
  }
};

/// Machines are not thread-safe, and cost milliseconds to set up. A thread_local's destructor would
/// free them too early, since kernels may be launched while the process ends.
std::map<std::string, TargetMachine*>& own_machines() {
  static constinit thread_local std::map<std::string, TargetMachine*>* machines = nullptr;
  if (machines) return *machines;
  os::at_thread_exit([] {
    for (const auto& [key, machine] : *machines) delete machine;
    delete std::exchange(machines, nullptr);
  });
  return *(machines = new std::map<std::string, TargetMachine*>);
}

Function* inlinable_callee(Instruction& instruction) {
  auto* call = dyn_cast<CallBase>(&instruction);
  Function* callee = call ? call->getCalledFunction() : nullptr;
  return callee && !callee->isDeclaration() ? callee : nullptr;
}

/// Callees come first, so each body is flattened once however often it is called.
void inline_calls(Function& function, SmallPtrSetImpl<Function*>& visited, Lifetimes lifetimes) {
  if (!visited.insert(&function).second) return;
  SmallVector<CallBase*> calls;
  for (Instruction& instruction : instructions(function))
    if (inlinable_callee(instruction)) calls.push_back(cast<CallBase>(&instruction));
  // From the last, so that each split of a long block moves few instructions.
  for (CallBase* call : reverse(calls)) {
    inline_calls(*call->getCalledFunction(), visited, lifetimes);
    if (call->getCalledFunction()->hasFnAttribute(out_of_line)) continue;
    InlineFunctionInfo info;
    InlineFunction(*call, info, false, nullptr, lifetimes == Lifetimes::marked);
  }
}

} // namespace

void run_passes(Function& function, StringRef pipeline, TargetMachine* machine) {
  LoopAnalysisManager loops;
  FunctionAnalysisManager functions;
  CGSCCAnalysisManager call_graph;
  ModuleAnalysisManager modules;
  PassBuilder builder(machine);
  const TargetLibraryInfoImpl library = no_library(*function.getParent());
  functions.registerPass([&] { return TargetLibraryAnalysis(library); });
  builder.registerModuleAnalyses(modules);
  builder.registerFunctionAnalyses(functions);
  builder.registerLoopAnalyses(loops);
  builder.crossRegisterProxies(loops, functions, call_graph, modules);

  builder.registerPipelineParsingCallback(
      [](StringRef name, FunctionPassManager& passes, ArrayRef<PassBuilder::PipelineElement>) {
        if (name == "bound-unrolling") passes.addPass(BoundUnrollingPass());
        if (name == infer_address_spaces_pass) passes.addPass(InferAddressSpacesPass(0));
        return name == "bound-unrolling" || name == infer_address_spaces_pass;
      });

  FunctionPassManager passes;
  cantFail(builder.parsePassPipeline(passes, pipeline));
  passes.run(function, functions);
}

void hide_all_but_entry_points(Module& module) {
  for (Function& function : module)
    if (!function.isDeclaration() && !function.getName().starts_with("cliffless."))
      function.setLinkage(GlobalValue::InternalLinkage);
}

void inline_everything(Module& module, Lifetimes lifetimes) {
  SmallPtrSet<Function*, 32> visited;
  for (Function& function : module)
    if (!function.hasLocalLinkage()) inline_calls(function, visited, lifetimes);
  for (bool erased = true; std::exchange(erased, false);)
    for (Function& function : make_early_inc_range(module))
      if (function.use_empty() && (function.hasLocalLinkage() || function.isDeclaration())) {
        function.eraseFromParent();
        erased = true;
      }
}

TargetMachine* machine_for(const TargetDescription& target, void (*register_with_llvm)()) {
  static std::once_flag handlers;
  std::call_once(handlers, [] {
    install_fatal_error_handler(throw_fatal_error);
    install_bad_alloc_error_handler([](void*, const char*, bool) { throw std::bad_alloc(); });
  });

  const std::string key = target.cpu + target.features;
  if (TargetMachine* known = own_machines()[key]) return known;

  static os::LeafMutex registry_mutex;
  std::unique_lock registering(registry_mutex);
  register_with_llvm();
  const Triple triple(target.triple);
  std::string problem;
  const llvm::Target* found = TargetRegistry::lookupTarget(triple, problem);
  registering.unlock();
  if (!found) throw Error(Error::Kind::build, problem);
  TargetOptions options;
  options.AllowFPOpFusion = FPOpFusion::Strict;
  return own_machines()[key] =
             found->createTargetMachine(triple, target.cpu, target.features, options, Reloc::PIC_,
                                        CodeModel::Small, CodeGenOptLevel::Default);
}

std::string generate_code(Module& module, TargetMachine& machine, CodeGenFileType type) {
  SmallString<0> code;
  raw_svector_ostream stream(code);
  CodeGenerator passes;
  passes.add(new TargetLibraryInfoWrapperPass(no_library(module)));
  if (machine.addPassesToEmitFile(passes, stream, nullptr, type))
    throw Error(Error::Kind::build, "LLVM cannot write code for " + machine.getTargetCPU().str());
  passes.run(module);
  return std::string(code);
}

} // namespace cliffless
