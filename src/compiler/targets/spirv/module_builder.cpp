#include "compiler/targets/spirv/module_builder.hpp"

#include "compiler/targets/spirv/lowering.hpp"
#include "support/error.hpp"

#include <llvm/Analysis/ConstantFolding.h>

using namespace llvm;

namespace cliffless::spirv {
namespace {

/// An instruction has at most 65,535 words, so a long table is declared in rows.
constexpr std::uint64_t longest_row = 4096;

/// Strings are characters, as printf needs. All else is words that can hold an address.
Type* storage_type(const GlobalVariable& global) {
  const unsigned unit = global.getAddressSpace() == constant_space ? 1 : 8;
  Type* element = Type::getIntNTy(global.getContext(), 8 * unit);
  const std::uint64_t count = divideCeil(
      std::max<std::uint64_t>(global.getDataLayout().getTypeAllocSize(global.getValueType()), 1),
      unit);
  if (count <= longest_row || global.getAddressSpace() != global_space)
    return ArrayType::get(element, count);
  return ArrayType::get(ArrayType::get(element, longest_row), divideCeil(count, longest_row));
}

} // namespace

void refuse(const Twine& what) {
  throw Error(Error::Kind::build, ("SPIR-V cannot express " + what).str());
}

StorageClass storage_class(unsigned address_space) {
  switch (address_space) {
  case generic_space: return StorageClass::Generic;
  case global_space: return StorageClass::CrossWorkgroup;
  case constant_space: return StorageClass::UniformConstant;
  case local_space: return StorageClass::Workgroup;
  case private_space: return StorageClass::Function;
  default: refuse("the address space " + Twine(address_space));
  }
}

void Section::append(StringRef text) {
  const std::size_t start = words_.size();
  words_.resize(start + text.size() / sizeof(Word) + 1);
  std::memcpy(&words_[start], text.data(), text.size());
}

ModuleBuilder::ModuleBuilder() : capabilities_{Capability::Addresses, Capability::Kernel} {}

void ModuleBuilder::require(Capability capability, StringRef extension) {
  capabilities_.insert(capability);
  if (!extension.empty()) extensions_.insert(extension);
}

Id ModuleBuilder::declare(Op op, Id type, const Words& operands) {
  Id& id = declared_[{op, type, operands}];
  if (id == 0) declarations_.add(op, type ? Words{type} : Words{}, id = new_id(), operands);
  return id;
}

Id ModuleBuilder::type(Type* type) {
  const Word bits = type->getScalarSizeInBits();
  Type* word = Type::getInt32Ty(type->getContext());
  switch (type->getTypeID()) {
  case Type::VoidTyID: return declare(Op::TypeVoid, 0, {});
  case Type::IntegerTyID:
    if (bits == 1) return declare(Op::TypeBool, 0, {});
    if (bits != 32)
      require(bits == 8 ? Capability::Int8 : bits == 16 ? Capability::Int16 : Capability::Int64);
    return declare(Op::TypeInt, 0, {bits, /*signedness=*/0});
  case Type::HalfTyID:
  case Type::FloatTyID:
  case Type::DoubleTyID:
    if (bits != 32) require(bits == 16 ? Capability::Float16 : Capability::Float64);
    return declare(Op::TypeFloat, 0, {bits});
  case Type::PointerTyID:
    return pointer_type(Type::getInt8Ty(type->getContext()), type->getPointerAddressSpace());
  case Type::FixedVectorTyID:
    return declare(
        Op::TypeVector, 0,
        {this->type(type->getScalarType()), cast<FixedVectorType>(type)->getNumElements()});
  case Type::ArrayTyID:
    return declare(Op::TypeArray, 0,
                   {this->type(type->getArrayElementType()),
                    constant(*ConstantInt::get(word, type->getArrayNumElements()))});
  case Type::StructTyID:
    return declare(Op::TypeStruct, 0, map_to_vector<6>(type->subtypes(), [&](Type* member) {
                     return this->type(member);
                   }));
  default:
    refuse("a floating-point type of " + Twine(bits) + " bits other than half, float and double");
  }
}

Id ModuleBuilder::pointer_type(Type* pointee, unsigned address_space) {
  if (address_space == generic_space) require(Capability::GenericPointer);
  return declare(Op::TypePointer, 0, {Word(storage_class(address_space)), type(pointee)});
}

Id ModuleBuilder::function_type(const Words& result_and_parameters) {
  return declare(Op::TypeFunction, 0, result_and_parameters);
}

Id ModuleBuilder::constant(const Constant& value) {
  if (const auto* global = dyn_cast<GlobalVariable>(&value)) return variable(*global);
  const Id its_type = type(value.getType());
  if (value.getType()->isIntegerTy(1))
    return declare(value.isOneValue() ? Op::ConstantTrue : Op::ConstantFalse, its_type, {});
  if (isa<UndefValue, ConstantPointerNull, ConstantAggregateZero>(value))
    return declare(Op::ConstantNull, its_type, {});
  if (const auto* vector = dyn_cast<FixedVectorType>(value.getType())) {
    Words elements;
    for (unsigned i = 0; i < vector->getNumElements(); ++i)
      elements.push_back(constant(*value.getAggregateElement(i)));
    return declare(Op::ConstantComposite, its_type, elements);
  }
  if (!isa<ConstantInt, ConstantFP>(value)) refuse("the address of " + value.getName());
  const APInt number = isa<ConstantInt>(value)
                           ? cast<ConstantInt>(value).getValue()
                           : cast<ConstantFP>(value).getValue().bitcastToAPInt();
  Words literal{Lo_32(number.getZExtValue())};
  if (number.getBitWidth() == 64) literal.push_back(Hi_32(number.getZExtValue()));
  return declare(Op::Constant, its_type, literal);
}

Id ModuleBuilder::address(Constant& pointer, Type* word, const DataLayout& layout) {
  GlobalValue* base = nullptr;
  APInt offset;
  Constant* bare = &pointer;
  if (const auto* cast = dyn_cast<ConstantExpr>(bare);
      cast && cast->getOpcode() == Instruction::PtrToInt)
    bare = cast->getOperand(0);
  offset = APInt(64, 0);
  base = dyn_cast<GlobalVariable>(bare->stripAndAccumulateConstantOffsets(layout, offset, true));
  if (!base) refuse("a constant that is computed from addresses");
  // Intel's compiler for GPUs can relocate a step from a pointer, and aborts on a sum of integers.
  const Id bytes = pointer_type(Type::getInt8Ty(word->getContext()), base->getAddressSpace());
  const Id start = declare(Op::SpecConstantOp, bytes, {Word(Op::Bitcast), constant(*base)});
  const Id place =
      declare(Op::SpecConstantOp, bytes,
              {Word(Op::InBoundsPtrAccessChain), start, constant(*ConstantInt::get(word, offset))});
  const Id number = declare(Op::SpecConstantOp, type(word), {Word(Op::ConvertPtrToU), place});
  computed_.insert(number);
  return number;
}

Id ModuleBuilder::contents(const GlobalVariable& global, Type* part, std::uint64_t offset) {
  const DataLayout& layout = global.getDataLayout();
  if (!part->isArrayTy()) {
    Constant* word = ConstantFoldLoadFromConst(const_cast<Constant*>(global.getInitializer()), part,
                                               APInt(64, offset), layout);
    if (!word) refuse("a constant that holds a misaligned address");
    return isa<ConstantExpr>(word) ? address(*word, part, layout) : constant(*word);
  }
  Type* element = part->getArrayElementType();
  Words elements;
  for (std::uint64_t i = 0; i < part->getArrayNumElements(); ++i)
    elements.push_back(contents(global, element, offset + i * layout.getTypeAllocSize(element)));
  const bool is_computed = any_of(elements, [&](Id id) { return computed_.contains(id); });
  const Id id = declare(is_computed ? Op::SpecConstantComposite : Op::ConstantComposite, type(part),
                        elements);
  if (is_computed) computed_.insert(id);
  return id;
}

Id ModuleBuilder::variable(const GlobalVariable& global) {
  if (const auto [known, is_new] = variables_.try_emplace(&global, 0); !is_new) {
    if (known->second == 0) refuse("constants that point to each other");
    return known->second;
  }
  const unsigned space = global.getAddressSpace();
  Type* stored = storage_type(global);
  const Id pointer = pointer_type(stored, space);
  const Words initializer = space == local_space ? Words{} : Words{contents(global, stored, 0)};
  const Id id = new_id();
  declarations_.add(Op::Variable, pointer, id, storage_class(space), initializer);
  decorations.add(Op::Decorate, id, Decoration::Alignment,
                  std::max(global.getDataLayout().getPreferredAlign(&global),
                           global.getDataLayout().getABITypeAlign(stored))
                      .value());
  if (space == local_space) local_variables_.push_back(id);
  if (global.isConstant()) decorations.add(Op::Decorate, id, Decoration::Constant);
  return variables_[&global] = id;
}

Id ModuleBuilder::built_in(BuiltIn which, Type* vector) {
  Id& id = built_ins_[which];
  if (id != 0) return id;
  const Id pointer = declare(Op::TypePointer, 0, {Word(StorageClass::Input), type(vector)});
  declarations_.add(Op::Variable, pointer, id = new_id(), StorageClass::Input);
  decorations.add(Op::Decorate, id, Decoration::BuiltIn, which);
  decorations.add(Op::Decorate, id, Decoration::Constant);
  return id;
}

std::string ModuleBuilder::finish(Id kernel, StringRef name) const {
  const Word header[] = {magic_number, version, /*generator=*/0, next_id_, /*schema=*/0};
  Section start;
  for (const Capability capability : capabilities_) start.add(Op::Capability, capability);
  for (const StringRef extension : extensions_) start.add(Op::Extension, extension);
  start.add(Op::ExtInstImport, extended_instructions, StringRef("OpenCL.std"));
  start.add(Op::MemoryModel, physical_64, opencl_memory_model);
  start.add(Op::EntryPoint, kernel_execution_model, kernel, name,
            Words(make_second_range(built_ins_)));

  // Without it, a driver assumes OpenCL 1.2, whose atomics take no generic pointers.
  Section source;
  source.add(Op::Source, opencl_cpp_language, /*version=*/100000);
  // Unless they are named as Clang would, PoCL lets all the work-groups share them.
  for (const Id variable : local_variables_)
    source.add(Op::Name, variable, StringRef((name + ".local" + Twine(variable)).str()));

  std::string bytes(reinterpret_cast<const char*>(header), sizeof header);
  for (const Section* section : {&std::as_const(start), &execution_modes, &std::as_const(source),
                                 &decorations, &declarations_, &code})
    bytes += section->bytes();
  return bytes;
}

} // namespace cliffless::spirv
