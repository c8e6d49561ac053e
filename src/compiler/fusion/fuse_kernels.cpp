// Joins kernels into one, whose work-item runs a work-item of each in turn.
//
//   a(x, field.0) { field.0[x] += 1 }            item(x, field.0, field.16, field.24) {
//                                         =>       field.0[x] += 1
//   b(x, field.0, field.8) {                       if (x < field.24) field.16[x] = field.0[x]
//     field.0[x] = field.8[x] }                  }
//
// That is right if every byte that one part writes and another touches belongs to one work-item in
// both. jit/dependence.cpp proves it for each launch. Such a work-item's accesses keep their order,
// and no other accesses of two parts conflict, so each load gets the value that it would have got.
//
// The parts are prepared, so their multiply-adds are settled, and none forms across a seam. What a
// part says of aliasing, by its types or by `restrict`, holds only within it: the next kernel may
// well read floats as integers. So all of that is dropped. Nothing is simplified here, as constants
// must not meet a multiply-add before the target is known.
#include "compiler/interface/fusion.hpp"

#include "compiler/fusion/fusion.hpp"
#include "compiler/ir/llvm_passes.hpp"
#include "compiler/ir/workspace.hpp"
#include "compiler/prepare/prepare.hpp"

#include <llvm/ADT/StringExtras.h>
#include <llvm/IR/DIBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/Linker/Linker.h>

using namespace llvm;

namespace cliffless {
namespace {

using Axes = std::array<Value*, 3>;

std::string name_of_part(std::size_t index) { return "part." + std::to_string(index); }

void forget_aliasing(Function& item) {
  for (Instruction& instruction : instructions(item)) {
    instruction.setAAMetadata(AAMDNodes());
    instruction.setMetadata(LLVMContext::MD_invariant_load, nullptr);
  }
  lower_calls(*item.getParent(), "llvm.experimental.noalias.scope.decl",
              [](CallInst&) { return nullptr; });
}

/// Leaves only what can be linked with the other parts, whatever flags they were built with.
std::unique_ptr<Module> module_of(Workspace& workspace, const FusedPart& part, std::size_t index) {
  std::unique_ptr<Module> module = workspace.parse(part.kernel->bitcode);
  Function& item = *module->getFunction("cliffless.item");
  forget_aliasing(item);
  item.setName(name_of_part(index));
  for (GlobalObject& object : module->global_objects()) object.setComdat(nullptr);
  for (GlobalVariable& constant : module->globals())
    constant.setLinkage(GlobalValue::PrivateLinkage);
  if (part.kernel->signature.fusion.has_reductions)
    for (const StringRef flag : {"cliffless.state_size", "cliffless.state_alignment"})
      workspace.module().setModuleFlag(Module::Error, flag,
                                       std::uint32_t(module_flag(*module, flag, 0)));
  if (NamedMDNode* flags = module->getModuleFlagsMetadata()) flags->eraseFromParent();
  return module;
}

class ItemBuilder : IRBuilder<> {
public:
  ItemBuilder(Function& item, std::span<const EqualPointers> equal)
      : IRBuilder(BasicBlock::Create(item.getContext(), "", &item)), item_(item), equal_(equal) {
    SetCurrentDebugLocation(DILocation::get(Context, 0, 0, item.getSubprogram()));
  }

  void add(const FusedPart& part, Function& body) {
    SmallVector<Value*> arguments(make_pointer_range(item_.args()));
    const auto pass = [&](Parameter first, const Axes& values) {
      copy(values, arguments.begin() + index_of(first));
    };
    arguments[index_of(Parameter::closure)] = place_of(part.closure);
    for (const Argument& field : field_arguments(body)) arguments.push_back(load(part, field));

    const bool is_linear = part.placement >= Placement::linear;
    const Axes ids =
        is_linear ? Axes{linear_id(), getInt64(0), getInt64(0)} : own_axes(Parameter::position);
    const Axes range = part.placement == Placement::whole ? own_axes(Parameter::global_range)
                                                          : load_axes(part.extents);
    pass(Parameter::position, ids);
    pass(Parameter::global_range, range);
    if (part.kernel->signature.uses_groups) {
      const Axes group = load_axes(part.extents + sizeof(FusedPart::Extents) / 2);
      pass(Parameter::local_range, group);
      pass(Parameter::local_id, for_each_axis(Instruction::URem, ids, group));
      pass(Parameter::group_id, for_each_axis(Instruction::UDiv, ids, group));
    }

    if (part.placement == Placement::whole || part.placement == Placement::linear)
      CreateCall(&body, arguments);
    else
      call_within(body, arguments, ArrayRef(ids).take_front(is_linear ? 1 : 3), range);
  }

  void finish() { CreateRetVoid(); }

private:
  Value* place_of(std::uint32_t offset) {
    return CreateInBoundsPtrAdd(argument(item_, Parameter::closure), getInt64(offset));
  }

  /// Only code that never runs reads past a closure.
  Value* load(const FusedPart& part, const Argument& field) {
    Type* type = field.getType();
    std::uint32_t offset = *field_offset(field);
    if (offset + item_.getDataLayout().getTypeStoreSize(type) > part.closure_size)
      return Constant::getNullValue(type);
    offset += part.closure;
    const auto pair = std::ranges::find(equal_, offset, &EqualPointers::offset);
    if (type->isPointerTy() && pair != equal_.end()) offset = pair->first;
    return CreateAlignedLoad(type, place_of(offset), Align(1));
  }

  Axes load_axes(std::uint32_t offset) {
    Axes extents{};
    for (auto [axis, extent] : enumerate(extents))
      extent = CreateAlignedLoad(getInt64Ty(), place_of(offset + 8 * axis), Align(8));
    return extents;
  }

  Axes own_axes(Parameter first) const {
    return {argument(item_, first, 0), argument(item_, first, 1), argument(item_, first, 2)};
  }

  Axes for_each_axis(Instruction::BinaryOps operation, const Axes& left, const Axes& right) {
    Axes results{};
    for (auto [result, a, b] : zip(results, left, right)) result = CreateBinOp(operation, a, b);
    return results;
  }

  Value* linear_id() {
    const Axes ids = own_axes(Parameter::position), range = own_axes(Parameter::global_range);
    Value* linear = ids[2];
    for (const unsigned axis : {1, 0})
      linear = CreateAdd(CreateMul(linear, range[axis], "", true, true), ids[axis], "", true, true);
    return linear;
  }

  void call_within(Function& body, ArrayRef<Value*> arguments, ArrayRef<Value*> ids,
                   const Axes& range) {
    SmallVector<Value*, 3> tests;
    for (const auto [id, extent] : zip_first(ids, range))
      tests.push_back(CreateICmpULT(id, extent));
    auto *inside = BasicBlock::Create(Context, "", &item_),
         *next = BasicBlock::Create(Context, "", &item_);
    CreateCondBr(CreateAnd(tests), inside, next);
    SetInsertPoint(inside);
    CreateCall(&body, arguments);
    CreateBr(next);
    SetInsertPoint(next);
  }

  Function& item_;
  std::span<const EqualPointers> equal_;
};

Function& create_item(Module& module) {
  Type* pointer = PointerType::getUnqual(module.getContext());
  auto* type = FunctionType::get(Type::getVoidTy(module.getContext()), {pointer, pointer}, false);
  return *pass_ids_as_parameters(
      *Function::Create(type, GlobalValue::ExternalLinkage, "cliffless.item", module));
}

/// The parts keep their source lines only when they are inlined into a function that has some.
void add_debug_scope(Function& item) {
  Module& module = *item.getParent();
  module.addModuleFlag(Module::Warning, "Debug Info Version", DEBUG_METADATA_VERSION);
  DIBuilder debug(module);
  DIFile* file = debug.createFile("fused", "");
  debug.createCompileUnit(DISourceLanguageName(dwarf::DW_LANG_C_plus_plus), file, "", true, "", 0,
                          "", DICompileUnit::LineTablesOnly);
  item.setSubprogram(debug.createFunction(file, "fused", "", file, 0,
                                          debug.createSubroutineType(nullptr), 0,
                                          DINode::FlagArtificial, DISubprogram::SPFlagDefinition));
  debug.finalize();
}

} // namespace

std::string fuse_kernels(std::span<const FusedPart> parts, std::span<const EqualPointers> equal) {
  Workspace workspace;
  Module& module = workspace.module();
  Linker linker(module);
  for (const auto [index, part] : enumerate(parts))
    linker.linkInModule(module_of(workspace, part, index));
  workspace.throw_errors();

  Function& item = create_item(module);
  add_debug_scope(item);
  ItemBuilder builder(item, equal);
  for (const auto [index, part] : enumerate(parts)) {
    Function& body = *module.getFunction(name_of_part(index));
    body.setLinkage(GlobalValue::InternalLinkage);
    builder.add(part, body);
  }
  builder.finish();
  inline_everything(module);
  pass_fields_as_parameters(item);

  const std::string names = join(map_range(parts, std::mem_fn(&FusedPart::name)), ", ");
  module.setModuleFlag(Module::Error, fused_flag, MDString::get(module.getContext(), names));
  mark_prepared(module);
  return workspace.bitcode();
}

} // namespace cliffless
