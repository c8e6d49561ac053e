#include "compiler/ir/llvm_passes.hpp"

#include "compiler/targets/nvptx/ptx_stores.hpp"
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
#include <llvm/Support/TargetSelect.h>
#include <llvm/Target/TargetMachine.h>
#include <llvm/Transforms/Utils/Cloning.h>

#include <map>
#include <mutex>
#include <thread>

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

void initialize_targets() {
  install_fatal_error_handler(throw_fatal_error);
  install_bad_alloc_error_handler([](void*, const char*, bool) { throw std::bad_alloc(); });
  LLVMInitializeX86TargetInfo();
  LLVMInitializeX86Target();
  LLVMInitializeX86TargetMC();
  LLVMInitializeX86AsmPrinter();
  LLVMInitializeNVPTXTargetInfo();
  LLVMInitializeNVPTXTarget();
  LLVMInitializeNVPTXTargetMC();
  LLVMInitializeNVPTXAsmPrinter();
}

/// LLVM 22's straight-line strength reduction takes p[int(i + 1)] for the neighbour of p[int(i)],
/// also where the sum wraps around. Narrowing has already given true neighbours one base.
class CodeGenerator : public legacy::PassManager {
public:
  void add(llvm::Pass* pass) override {
    const PassInfo* info = llvm::Pass::lookupPassInfo(pass->getPassID());
    if (info && info->getPassArgument() == "slsr")
      delete pass;
    else
      PassManager::add(pass);
  }
};

/// For NVPTX, LLVM 22 moves constant terms out of an index, also out of a sum that is truncated or
/// wraps around before it is extended: p[int(i + 5U)] becomes (p + 5)[int(i)]. Its search stops at
/// a freeze, which changes no defined value and costs no instruction.
void freeze_wrapping_terms(Use& term, SmallPtrSetImpl<Instruction*>& visited) {
  auto* value = dyn_cast<Instruction>(term.get());
  if (!value) return;
  const unsigned opcode = value->getOpcode();
  const bool is_sum = opcode == Instruction::Add || opcode == Instruction::Sub;
  auto* user = cast<Instruction>(term.getUser());
  if (isa<TruncInst>(value) || (isa<SExtInst>(user) && is_sum && !value->hasNoSignedWrap())) {
    term.set(new FreezeInst(value, "", user->getIterator()));
    return;
  }
  const bool is_searched = is_sum || opcode == Instruction::Or || opcode == Instruction::Xor ||
                           isa<SExtInst, ZExtInst>(value);
  if (is_searched && visited.insert(value).second)
    for (Use& operand : value->operands()) freeze_wrapping_terms(operand, visited);
}

void freeze_wrapping_indices(Function& function) {
  SmallPtrSet<Instruction*, 32> visited;
  for (Instruction& instruction : instructions(function))
    if (auto* address = dyn_cast<GetElementPtrInst>(&instruction))
      for (Use& index : address->indices()) freeze_wrapping_terms(index, visited);
}

Function* inlinable_callee(Instruction& instruction) {
  auto* call = dyn_cast<CallBase>(&instruction);
  Function* callee = call ? call->getCalledFunction() : nullptr;
  return callee && !callee->isDeclaration() ? callee : nullptr;
}

/// Callees come first, so each body is flattened once however often it is called.
void inline_calls(Function& function, SmallPtrSetImpl<Function*>& visited) {
  if (!visited.insert(&function).second) return;
  SmallVector<CallBase*> calls;
  for (Instruction& instruction : instructions(function))
    if (inlinable_callee(instruction)) calls.push_back(cast<CallBase>(&instruction));
  // From the last, so that each split of a long block moves few instructions.
  for (CallBase* call : reverse(calls)) {
    inline_calls(*call->getCalledFunction(), visited);
    InlineFunctionInfo info;
    InlineFunction(*call, info, false, nullptr, /*InsertLifetime=*/false);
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

  FunctionPassManager passes;
  cantFail(builder.parsePassPipeline(passes, pipeline));
  passes.run(function, functions);
}

void hide_all_but_entry_points(Module& module) {
  for (Function& function : module)
    if (!function.isDeclaration() && !function.getName().starts_with("cliffless."))
      function.setLinkage(GlobalValue::InternalLinkage);
}

void inline_everything(Module& module) {
  SmallPtrSet<Function*, 32> visited;
  for (Function& function : module)
    if (!function.hasLocalLinkage()) inline_calls(function, visited);
  for (bool erased = true; std::exchange(erased, false);)
    for (Function& function : make_early_inc_range(module))
      if (function.use_empty() && (function.hasLocalLinkage() || function.isDeclaration())) {
        function.eraseFromParent();
        erased = true;
      }
}

TargetMachine& machine_for(const TargetDescription& target) {
  static std::once_flag initialized;
  std::call_once(initialized, initialize_targets);

  // Machines are not thread-safe, and cost milliseconds to set up. They are never freed, since
  // kernels may be launched while a thread or the process ends.
  static auto& all = *new std::map<std::pair<std::thread::id, std::string>, TargetMachine*>;
  static std::mutex mutex;
  const std::scoped_lock lock(mutex);
  TargetMachine*& machine = all[{std::this_thread::get_id(), target.cpu + target.features}];
  if (machine) return *machine;

  const Triple triple(target.triple);
  std::string problem;
  const llvm::Target* found = TargetRegistry::lookupTarget(triple, problem);
  if (!found) throw Error(Error::Kind::build, problem);
  TargetOptions options;
  options.AllowFPOpFusion = FPOpFusion::Strict;
  machine = found->createTargetMachine(triple, target.cpu, target.features, options, Reloc::PIC_,
                                       CodeModel::Small, CodeGenOptLevel::Default);
  return *machine;
}

std::string generate_code(Module& module, TargetMachine& machine, bool as_text) {
  const bool is_ptx = machine.getTargetTriple().isNVPTX();
  if (is_ptx) for_each(module, freeze_wrapping_indices);
  SmallString<0> code;
  raw_svector_ostream stream(code);
  CodeGenerator passes;
  passes.add(new TargetLibraryInfoWrapperPass(no_library(module)));
  const auto type = as_text ? CodeGenFileType::AssemblyFile : CodeGenFileType::ObjectFile;
  if (machine.addPassesToEmitFile(passes, stream, nullptr, type))
    throw Error(Error::Kind::build, "LLVM cannot write code for " + machine.getTargetCPU().str());
  passes.run(module);
  return is_ptx ? truncate_before_stores(code.str()) : std::string(code);
}

} // namespace cliffless
