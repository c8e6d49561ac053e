#include "frontend/plugin/image/debug_unit.hpp"

#include "compiler/interface/debug_unit.hpp"

#include <llvm/Bitcode/BitcodeWriter.h>
#include <llvm/IR/DebugInfo.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/Support/StringSaver.h>
#include <llvm/Transforms/Utils/ModuleUtils.h>

namespace cliffless::plugin {
namespace {

using namespace llvm;

/// Before any constructor of the program's, which might launch a kernel.
constexpr int constructor_priority = 101;

bool has_variables(const Module& host) {
  return any_of(host.debug_compile_units(), [](const DICompileUnit* unit) {
    return unit->getEmissionKind() == DICompileUnit::FullDebug;
  });
}

/// When it optimises, Clang follows each assignment to a variable, and lets variables share their
/// memory. Here each has a place of its own, for its whole scope.
void declare_variables(Function& function) {
  for (Instruction& instruction : make_early_inc_range(instructions(function))) {
    if (instruction.isLifetimeStartOrEnd())
      instruction.eraseFromParent();
    else if (isa<AllocaInst>(instruction))
      for (DbgVariableRecord* assignment : at::getDVRAssignmentMarkers(&instruction))
        DbgVariableRecord::createDVRDeclare(&instruction, assignment->getVariable(),
                                            assignment->getExpression(), assignment->getDebugLoc(),
                                            *assignment);
  }
  at::deleteAll(&function);
}

/// gdb reads the members of a local class, and so a lambda's captures, only along with the code of
/// the function around it. The unit lacks the code of the host's functions.
void hoist_local_classes(Module& code) {
  SmallPtrSet<const DISubprogram*, 32> defined;
  for (const Function& function : code) defined.insert(function.getSubprogram());
  DebugInfoFinder finder;
  finder.processModule(code);
  for (DIType* type : finder.types()) {
    const auto* scope = dyn_cast_or_null<DILocalScope>(type->getScope());
    if (!scope || !type->isDistinct() || defined.contains(scope->getSubprogram())) continue;
    for (unsigned i = 0; i < type->getNumOperands(); ++i)
      if (type->getOperand(i) == scope) type->replaceOperandWith(i, nullptr);
  }
}

void register_at_startup(Constant* unit, Module& host) {
  IRBuilder<> builder(host.getContext());
  Function* constructor = Function::Create(FunctionType::get(builder.getVoidTy(), false),
                                           GlobalValue::InternalLinkage, "cliffless.debug", host);
  builder.SetInsertPoint(BasicBlock::Create(host.getContext(), "", constructor));
  builder.CreateCall(
      host.getOrInsertFunction(add_debug_unit_symbol, builder.getVoidTy(), builder.getPtrTy()),
      unit);
  builder.CreateRetVoid();
  appendToGlobalCtors(host, constructor, constructor_priority);
}

} // namespace

void embed_debug_unit(ArrayRef<EmbeddedImage> parts, Module& host) {
  if (parts.empty() || !has_variables(host)) return;
  BumpPtrAllocator allocator;
  StringSaver names(allocator);
  SmallVector<EntryPoint> entry_points;
  SmallVector<Constant*> images;
  for (const EmbeddedImage& part : parts) {
    for (const auto& [name, function] : part.entry_points)
      entry_points.push_back({names.save(name + "." + Twine(images.size())), function});
    images.push_back(part.image);
  }
  const std::unique_ptr<Module> code = clone_for_debugger(entry_points);
  for (Function& function : *code) declare_variables(function);
  hoist_local_classes(*code);
  std::string bitcode;
  raw_string_ostream stream(bitcode);
  WriteBitcodeToFile(*code, stream);

  const SmallVector<Constant*> imports = imports_of(*code, host);
  const auto add = [&](Constant* value) { return add_constant(host, value, "cliffless.debug"); };
  LLVMContext& context = host.getContext();
  const auto size = [&](std::size_t value) {
    return ConstantInt::get(Type::getInt64Ty(context), value);
  };
  // The fields of cliffless::DebugUnit.
  Constant* unit = ConstantStruct::getAnon({
      add(ConstantDataArray::getString(context, bitcode, /*AddNull=*/false)),
      size(bitcode.size()),
      add(ConstantStruct::getAnon(context, images)),
      size(images.size()),
      add(ConstantStruct::getAnon(context, imports)),
      size(imports.size()),
  });
  register_at_startup(add(unit), host);
}

} // namespace cliffless::plugin
