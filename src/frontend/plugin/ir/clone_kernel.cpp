#include "frontend/plugin/ir/clone_kernel.hpp"

#include "compiler/interface/source_marks.hpp"
#include "compiler/ir/multiply_adds.hpp"
#include "frontend/plugin/ir/failures.hpp"
#include "frontend/plugin/ir/kernel_variables.hpp"
#include "frontend/plugin/ir/library_symbols.hpp"
#include "frontend/plugin/ir/markers.hpp"
#include "frontend/plugin/ir/simplify.hpp"
#include "frontend/plugin/ir/strip_host_code.hpp"

#include <llvm/ADT/SetVector.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/IR/DIBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Instructions.h>
#include <llvm/Support/Path.h>
#include <llvm/Transforms/IPO/GlobalDCE.h>
#include <llvm/Transforms/Utils/Cloning.h>
#include <llvm/Transforms/Utils/Local.h>
#include <llvm/Transforms/Utils/ValueMapper.h>

namespace cliffless::plugin {
namespace {

using namespace llvm;

/// The name without template arguments, which are long, and hold the paths of lambdas.
StringRef plain_name(const Function& function) {
  const DISubprogram* source = function.getSubprogram();
  const StringRef name = source && !source->getName().empty() ? source->getName() : "function";
  return name.starts_with("operator<") ? name : name.split('<').first;
}

/// A seed must give the same numbers in a kernel as on the host, so <random> fuses no more
/// multiply-adds than it does there.
bool rounds_as_on_host(const Function& function) {
  const DISubprogram* source = function.getSubprogram();
  return source && sys::path::stem(source->getFilename()) == "random" &&
         library_mark_of(function.getName()) == standard_library_mark;
}

void keep_host_rounding(const Function& source, Function& copy) {
  const StringRef features = source.getFnAttribute("target-features").getValueAsString();
  if (rounds_as_on_host(source) && !is_contained(split(features, ','), "+fma"))
    separate_multiply_adds(copy);
}

MDTuple* marks_of(const Function& function) {
  LLVMContext& context = function.getContext();
  SmallVector<Metadata*> marks;
  // No library gives kernel attributes, but a program may reopen its namespace.
  if (const StringRef library = library_mark_of(function.getName());
      !library.empty() && !function.hasFnAttribute(has_attributes_marker))
    marks.push_back(make_mark(context, library));
  if (function.hasFnAttribute(no_contract_marker) ||
      function.hasFnAttribute(limited_contract_marker) || rounds_as_on_host(function))
    marks.push_back(make_mark(context, no_contract_mark));
  return marks.empty() ? nullptr : MDTuple::get(context, marks);
}

/// The loop's hints without its source range, which points into the host's debug information.
MDNode* loop_hints(const MDNode& loop) {
  SmallVector<Metadata*> operands{nullptr};
  for (const MDOperand& operand : drop_begin(loop.operands())) {
    const auto* hint = dyn_cast<MDTuple>(operand);
    if (hint && none_of(hint->operands(), [](const auto& part) { return isa<MDNode>(part); }))
      operands.push_back(operand);
  }
  MDNode* result = MDNode::getDistinct(loop.getContext(), operands);
  result->replaceOperandWith(0, result);
  return result;
}

ConstantInt* constant_result(const Function& function) {
  if (function.size() != 1) return nullptr;
  const auto* result = dyn_cast<ReturnInst>(&function.front().front());
  return result ? dyn_cast<ConstantInt>(result->getReturnValue()) : nullptr;
}

/// Adds the globals in a constant, without looking into their initialisers.
void collect_globals(Value* value, SetVector<GlobalValue*>& globals) {
  if (auto* global = dyn_cast<GlobalValue>(value))
    globals.insert(global);
  else if (auto* constant = dyn_cast<Constant>(value))
    for (Value* operand : constant->operands()) collect_globals(operand, globals);
}

/// Declares a global in the kernel's module when copied code first names it, and defines it only
/// if it is still named once that code has lost its dead branches.
class Cloner final : public ValueMaterializer {
public:
  explicit Cloner(Module& module) : module_(module), debug_info_(module) {
    debug_info_.createCompileUnit(DISourceLanguageName(dwarf::DW_LANG_C_plus_plus_14),
                                  debug_info_.createFile("kernel", ""), "", true, "", 0, "",
                                  DICompileUnit::LineTablesOnly);
  }

  /// Copies the host's debug information as far as the code refers to it, and simplifies nothing.
  void keep_variables(const Module& host) {
    keeps_variables_ = true;
    for (DICompileUnit* unit : host.debug_compile_units()) {
      DICompileUnit* bare = MDNode::replaceWithDistinct(unit->clone());
      bare->replaceEnumTypes(nullptr);
      bare->replaceRetainedTypes(nullptr);
      bare->replaceGlobalVariables(nullptr);
      bare->replaceImportedEntities(nullptr);
      bare->replaceMacros(nullptr);
      values_.MD()[unit].reset(bare);
      module_.getOrInsertNamedMetadata("llvm.dbg.cu")->addOperand(bare);
    }
  }

  /// Defines the entry points, and all that they reach.
  void clone(ArrayRef<EntryPoint> entry_points) {
    SetVector<GlobalValue*> reached;
    for (const EntryPoint& entry : entry_points) reached.insert(add_entry_point(entry));
    for (std::size_t next = 0; next < reached.size(); ++next) {
      GlobalValue* global = reached[next];
      define(*global);
      if (auto* function = dyn_cast<Function>(global)) {
        for (Instruction& instruction : instructions(*function))
          for (Value* operand : instruction.operands()) collect_globals(operand, reached);
      } else if (!global->isDeclaration()) {
        collect_globals(cast<GlobalVariable>(global)->getInitializer(), reached);
      }
    }
    debug_info_.finalize();
  }

  const Function* original(const Function& copy) const {
    return cast_or_null<Function>(originals_.lookup(&copy));
  }

private:
  Function* add_entry_point(const EntryPoint& entry) {
    Function* wrapper = Function::Create(entry.function->getFunctionType(),
                                         GlobalValue::ExternalLinkage, entry.name, module_);
    wrapper->setDoesNotThrow();
    wrapper->setSubprogram(make_subprogram(*entry.function, entry.name));
    BasicBlock* block = BasicBlock::Create(module_.getContext(), "", wrapper);
    const SmallVector<Value*> arguments(make_pointer_range(wrapper->args()));
    CallInst* call =
        CallInst::Create(wrapper->getFunctionType(), map(entry.function), arguments, "", block);
    // They say how a struct is passed or returned.
    if (entry.function->hasFnAttribute(external_marker)) {
      call->setAttributes(call->getCalledFunction()->getAttributes());
      wrapper->setAttributes(call->getAttributes());
    }
    call->setDebugLoc(DILocation::get(module_.getContext(), wrapper->getSubprogram()->getLine(), 0,
                                      wrapper->getSubprogram()));
    ReturnInst::Create(module_.getContext(), call->getType()->isVoidTy() ? nullptr : call, block);
    return wrapper;
  }

  Value* map(const Value* value) { return MapValue(value, values_, RF_None, nullptr, this); }

  Value* materialize(Value* value) override {
    if (auto* alias = dyn_cast<GlobalAlias>(value)) return map(alias->getAliasee());
    auto* global = dyn_cast<GlobalValue>(value);
    if (!global) return nullptr;

    GlobalObject* copy = nullptr;
    if (auto* type = dyn_cast<FunctionType>(global->getValueType())) {
      auto* function =
          Function::Create(type, GlobalValue::ExternalLinkage, global->getName(), module_);
      if (auto* source = dyn_cast<Function>(global); source && !source->isIntrinsic()) {
        function->setAttributes(source->getAttributes());
        function->setCallingConv(source->getCallingConv());
        function->setAlignment(source->getAlign() ? MaybeAlign(2) : std::nullopt);
        strip_attributes(*function, source->isDeclaration());
        if (source->isDeclaration() && source->hasFnAttribute(external_marker))
          function->setName(external_prefix + source->getName());
      }
      copy = function;
    } else {
      auto* source = cast<GlobalVariable>(global);
      auto* variable =
          new GlobalVariable(module_, source->getValueType(), source->isConstant(),
                             GlobalValue::ExternalLinkage, nullptr, source->getName(), nullptr,
                             source->getThreadLocalMode(), source->getAddressSpace());
      variable->setAlignment(source->getAlign());
      variable->setUnnamedAddr(source->getUnnamedAddr());
      define_if_group_static(*variable, *source);
      // Code is simplified as it is copied, and can fold the loads only if the value is there.
      if (variable->isConstant() && source->hasDefinitiveInitializer())
        uninitialised_.push_back(variable);
      copy = variable;
    }
    originals_[copy] = global;
    return copy;
  }

  void initialise_constants() {
    while (!uninitialised_.empty()) {
      GlobalVariable* copy = uninitialised_.pop_back_val();
      const auto* source = cast<GlobalVariable>(originals_.lookup(copy));
      copy->setInitializer(cast<Constant>(map(source->getInitializer())));
      copy->setLinkage(GlobalValue::InternalLinkage);
    }
  }

  void define(GlobalValue& global) {
    const auto* source = dyn_cast_or_null<Function>(originals_.lookup(&global));
    if (!source || source->isDeclaration() || !global.isDeclaration()) return;
    auto& copy = cast<Function>(global);
    for (auto [from, to] : zip(source->args(), copy.args())) values_[&from] = &to;
    if (keeps_variables_) return define_with_variables(*source, copy);
    copy_body(*source, copy);
    define_automatic_group_statics(copy, *source);
    initialise_constants();
    strip_body(copy);
    keep_host_rounding(*source, copy);
    simplify(copy);
    if (fold_predicates(copy)) simplify(copy);
  }

  void define_with_variables(const Function& source, Function& copy) {
    SmallVector<ReturnInst*> returns;
    CloneFunctionInto(&copy, &source, values_, CloneFunctionChangeType::ClonedModule, returns, "",
                      nullptr, nullptr, this);
    define_automatic_group_statics(copy, source);
    copy.setVisibility(GlobalValue::DefaultVisibility);
    copy.setLinkage(GlobalValue::InternalLinkage);
    copy.setSection("");
    copy.setPersonalityFn(nullptr);
    strip_attributes(copy, /*is_external=*/false);
    initialise_constants();
    strip_body(copy);
    keep_host_rounding(source, copy);
    removeUnreachableBlocks(copy);
  }

  /// Replaces the calls of functions like `bool on_host() { return !__cliffless_on_device(); }`.
  bool fold_predicates(Function& function) {
    bool changed = false;
    for (Instruction& instruction : make_early_inc_range(instructions(function))) {
      auto* call = dyn_cast<CallInst>(&instruction);
      if (!call || !call->getType()->isIntegerTy(1) || !call->getCalledFunction()) continue;
      define(*call->getCalledFunction());
      if (ConstantInt* result = constant_result(*call->getCalledFunction())) {
        call->replaceAllUsesWith(result);
        call->eraseFromParent();
        changed = true;
      }
    }
    return changed;
  }

  void copy_body(const Function& source, Function& copy) {
    copy.setLinkage(GlobalValue::InternalLinkage);
    copy.setSubprogram(make_subprogram(source, plain_name(source)));
    for (const BasicBlock& block : source)
      values_[&block] = CloneBasicBlock(&block, values_, "", &copy);

    for (Instruction& instruction : instructions(copy)) {
      const DebugLoc line = instruction.getDebugLoc();
      const MDNode* loop = instruction.getMetadata(LLVMContext::MD_loop);
      // Remapping would follow these into all of the host's debug information.
      instruction.dropDbgRecords();
      instruction.setDebugLoc({});
      instruction.setMetadata(LLVMContext::MD_DIAssignID, nullptr);
      instruction.dropUnknownNonDebugMetadata(
          {LLVMContext::MD_tbaa, LLVMContext::MD_tbaa_struct, LLVMContext::MD_range,
           LLVMContext::MD_noundef, LLVMContext::MD_nontemporal, LLVMContext::MD_fpmath});
      RemapInstruction(&instruction, values_, RF_None, nullptr, this);

      if (loop) instruction.setMetadata(LLVMContext::MD_loop, loop_hints(*loop));
      // The optimizer finds the marks of arithmetic by its line.
      if (line || isa<CallBase, FPMathOperator>(instruction))
        instruction.setDebugLoc(DILocation::get(copy.getContext(), line ? line.getLine() : 0,
                                                line ? line.getCol() : 0, copy.getSubprogram()));
    }
  }

  /// Source lines are made anew, so that they are the same with and without -g.
  DISubprogram* make_subprogram(const Function& function, StringRef name) {
    const DISubprogram* source = function.getSubprogram();
    DIFile* file = source ? debug_info_.createFile(source->getFilename(), source->getDirectory())
                          : debug_info_.createFile("unknown", "");
    const unsigned line = source ? source->getLine() : 0;
    return debug_info_.createFunction(
        file, name, "", file, line,
        debug_info_.createSubroutineType(debug_info_.getOrCreateTypeArray({})), line,
        DINode::FlagZero, DISubprogram::SPFlagDefinition | DISubprogram::SPFlagOptimized, nullptr,
        nullptr, nullptr, marks_of(function));
  }

  Module& module_;
  DIBuilder debug_info_;
  ValueToValueMapTy values_;
  DenseMap<const GlobalValue*, const GlobalValue*> originals_;
  SmallVector<GlobalVariable*> uninitialised_;
  bool keeps_variables_ = false;
};

/// The first operator() outside the libraries, in the order of the calls.
const Function* find_user_function(const Function& function, const Cloner& cloner,
                                   SmallPtrSetImpl<const Function*>& seen) {
  if (function.isDeclaration() || !seen.insert(&function).second) return nullptr;
  // One that is [[gnu::nodebug]] has no name in the source lines.
  if (const Function* original = cloner.original(function);
      original && !is_in_library(*function.getSubprogram()) &&
      (function.getSubprogram()->getName() == "operator()" ||
       (!original->getSubprogram() && original->hasFnAttribute(has_attributes_marker))))
    return &function;
  for (const Instruction& instruction : instructions(function))
    if (const auto* call = dyn_cast<CallInst>(&instruction); call && call->getCalledFunction())
      if (const Function* found = find_user_function(*call->getCalledFunction(), cloner, seen))
        return found;
  return nullptr;
}

std::unique_ptr<Module> new_module(const Module& host) {
  auto module = std::make_unique<Module>("kernel", host.getContext());
  module->setTargetTriple(host.getTargetTriple());
  module->setDataLayout(host.getDataLayout());
  module->addModuleFlag(Module::Warning, "Debug Info Version", DEBUG_METADATA_VERSION);
  return module;
}

} // namespace

KernelModule clone_kernel(ArrayRef<EntryPoint> entry_points) {
  const EntryPoint& item = entry_points.front();
  std::unique_ptr<Module> module = new_module(*item.function->getParent());
  module->addModuleFlag(Module::Max, "cliffless.contract",
                        item.function->hasFnAttribute(no_contract_marker) ? 0U : 1U);
  Cloner cloner(*module);
  cloner.clone(entry_points);

  const Function& wrapper = *module->getFunction(item.name);
  SmallPtrSet<const Function*, 16> seen;
  const Function* user = find_user_function(wrapper, cloner, seen);
  KernelModule kernel{std::move(module), user ? cloner.original(*user) : item.function,
                      (user ? *user : wrapper).getSubprogram()};
  erase_dead_globals(*kernel.module);
  return kernel;
}

std::unique_ptr<Module> clone_for_debugger(ArrayRef<EntryPoint> entry_points) {
  const Module& host = *entry_points.front().function->getParent();
  std::unique_ptr<Module> module = new_module(host);
  Cloner cloner(*module);
  cloner.keep_variables(host);
  cloner.clone(entry_points);
  lower_failures(*module);
  erase_dead_globals(*module);
  return module;
}

void erase_dead_globals(Module& kernel) {
  ModuleAnalysisManager analyses;
  GlobalDCEPass().run(kernel, analyses);
}

} // namespace cliffless::plugin
