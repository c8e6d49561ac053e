#include "compiler/entry/entry.hpp"

#include <llvm/IR/Module.h>

using namespace llvm;

namespace cliffless {

EntryBuilder::EntryBuilder(Kernel& kernel, Function& entry, Value* closure, Value* launch)
    : IRBuilder<>(BasicBlock::Create(entry.getContext(), "entry", &entry)), kernel(kernel),
      launch_(launch) {
  for (Argument& parameter : kernel.item->args()) {
    const std::optional<std::uint32_t> offset = field_offset(parameter);
    if (!offset && parameter.getArgNo() >= index_of(Parameter::first_field)) break;
    Type* type = parameter.getType();
    // Only code that never runs reads past the closure.
    const bool is_field = offset && *offset + entry.getDataLayout().getTypeStoreSize(type) <=
                                        kernel.facts.closure_size;
    // Global memory may have cheaper instructions than a pointer to anywhere.
    Type* stored = type->isPointerTy() ? getPtrTy(kernel.target.global_address_space) : type;
    Value* value = Constant::getNullValue(stored);
    if (is_field)
      value = CreateAlignedLoad(stored, CreatePtrAdd(closure, getInt64(*offset)),
                                commonAlignment(kernel.target.closure_alignment, *offset),
                                parameter.getName());
    if (stored != type) value = CreateAddrSpaceCast(value, type);
    parameters.push_back(value);
  }
  parameters[index_of(Parameter::closure)] = CreateAddrSpaceCast(closure, getPtrTy());

  const LaunchPlan& plan = kernel.plan;
  const auto known_or = [&](const IntegerFact& fact, std::size_t member, unsigned axis) {
    return fact.value ? getInt64(*fact.value) : launch_member(member, axis);
  };
  Value* group_size = getInt64(1);
  for (unsigned axis = 0; axis < 3; ++axis) {
    Value* global = known_or(kernel.facts.global[axis], offsetof(LaunchArguments, global), axis);
    Value* local = known_or(kernel.facts.local[axis], offsetof(LaunchArguments, local), axis);
    parameters[index_of(Parameter::global_range, axis)] = global;
    parameters[index_of(Parameter::local_range, axis)] = local;
    group_size = CreateMul(group_size, local);
    extents[axis] = plan.tile_is_group
                        ? local
                        : known_or(kernel.extents[axis], offsetof(LaunchArguments, space), axis);

    Value* space = plan.tile_is_group ? global : extents[axis];
    if (axis == 1 && kernel.rows > 1) {
      Value* rows = getInt64(kernel.rows);
      if (kernel.extents[axis].value)
        space = CreateMul(space, rows);
      else
        extents[axis] = CreateUDiv(CreateAdd(space, getInt64(kernel.rows - 1)), rows);
    }
    const auto* tile =
        dyn_cast<ConstantInt>(plan.tile_is_group ? local : getInt64(plan.tile[axis]));
    if (isa<ConstantInt>(space) && tile && !tile->isZero())
      tiles[axis] =
          getInt64(divideCeil(cast<ConstantInt>(space)->getZExtValue(), tile->getZExtValue()));
    else
      tiles[axis] = launch_member(offsetof(LaunchArguments, tiles), axis);
  }
  if (kernel.walks_group_linearly) extents = {group_size, getInt64(1), getInt64(1)};
  run_limit = extents[0];
}

void EntryBuilder::set(Parameter parameter, const Axes& values) {
  copy(values, parameters.begin() + index_of(parameter));
}

Value* EntryBuilder::launch_member(std::size_t offset, unsigned axis) {
  return CreateLoad(getInt64Ty(),
                    CreatePtrAdd(launch_, getInt64(offset + axis * sizeof(std::uint64_t))));
}

Axes EntryBuilder::split(Value* index, const Axes& sizes) {
  Axes parts{};
  for (unsigned axis = 0; axis < 3; ++axis) {
    const auto is_one = [&](Value* size) { return size == getInt64(1); };
    if (all_of(drop_begin(sizes, axis + 1), is_one)) {
      parts[axis] = std::exchange(index, getInt64(0));
    } else {
      parts[axis] = CreateURem(index, sizes[axis]);
      index = CreateUDiv(index, sizes[axis]);
    }
  }
  return parts;
}

Value* EntryBuilder::lane_count() {
  if (!kernel.has_tail()) return getInt32(kernel.lanes);
  Value* rest = CreateSub(run_limit, parameters[index_of(Parameter::position)]);
  return CreateTrunc(CreateBinaryIntrinsic(Intrinsic::umin, rest, getInt64(kernel.lanes)),
                     getInt32Ty());
}

Value* may_use_interior(IRBuilderBase& builder, const Kernel& kernel, ArrayRef<Value*> parameters,
                        Value* count) {
  Value* is_full = builder.CreateICmpEQ(count, builder.getInt32(kernel.lanes));
  return kernel.is_interior
             ? builder.CreateAnd(builder.CreateCall(kernel.is_interior, parameters), is_full)
             : is_full;
}

void EntryBuilder::run_lanes() {
  if (kernel.lanes == 1) {
    CreateCall(kernel.item, parameters);
    return;
  }
  Value* count = lane_count();
  const auto run = [&](Function* body) {
    SmallVector<Value*> with_count = parameters;
    with_count.push_back(count);
    CreateCall(body, with_count);
  };
  const auto general = [&] {
    if (kernel.target.has_vector_lanes) return run(kernel.item);
    SmallVector<Value*> own = parameters;
    Value*& position = own[index_of(Parameter::position)];
    emit_for(*this, position, CreateAdd(position, CreateZExt(count, getInt64Ty())), getInt64(1),
             [&](Value* next) {
               position = next;
               CreateCall(kernel.item, own);
             });
  };
  if (!kernel.interior) return general();
  emit_if(
      *this, may_use_interior(*this, kernel, parameters, count), [&] { run(kernel.interior); },
      general, Odds::likely);
}

void EntryBuilder::run_stage(Function* stage, SmallVector<Value*> operands, Value* thread,
                             Value* threads) {
  if (!stage) return;
  operands[index_of(Parameter::position)] = thread;
  operands[index_of(Parameter::local_range)] = threads;
  CreateCall(stage, operands);
  stage->setLinkage(GlobalValue::InternalLinkage);
}

void EntryBuilder::call_reduction(StringRef name, ArrayRef<Value*> states) {
  SmallVector<Value*> operands{parameters[index_of(Parameter::closure)]};
  append_range(operands, states);
  CreateCall(kernel.module.getFunction(("cliffless." + name).str()), operands);
}

Value* EntryBuilder::new_state(const Twine& name) {
  Value* state = emit_bytes(*this, kernel.plan.state_size,
                            Align(std::max(kernel.plan.state_alignment, 4U)), name);
  call_reduction("begin", state);
  return state;
}

Value* EntryBuilder::field_of_lanes(const StateField& field) {
  return CreatePtrAdd(parameters[index_of(Parameter::state)],
                      getInt64(field.offset * kernel.lanes));
}

void EntryBuilder::begin_reductions() {
  const std::uint64_t size = kernel.plan.state_size;
  if (size == 0) return;
  Value* states = emit_bytes(*this, size * kernel.lanes,
                             Align(std::max(kernel.plan.state_alignment, 64U)), "states");
  parameters[index_of(Parameter::state)] = states;
  if (kernel.lanes == 1) return call_reduction("begin", states);
  if (kernel.state_fields.empty())
    return emit_for(*this, getInt64(0), getInt64(size * kernel.lanes), getInt64(size),
                    [&](Value* offset) { call_reduction("begin", CreatePtrAdd(states, offset)); });

  Value* identity = new_state("identity");
  for (const StateField& field : kernel.state_fields) {
    Value* value =
        CreateAlignedLoad(field.type, CreatePtrAdd(identity, getInt64(field.offset)), Align(1));
    CreateAlignedStore(CreateVectorSplat(kernel.lanes, value), field_of_lanes(field), Align(1));
  }
}

void EntryBuilder::fold_reductions(Value* total) {
  const std::uint64_t size = kernel.plan.state_size;
  Value* states = parameters[index_of(Parameter::state)];
  if (kernel.lanes == 1) return call_reduction("combine", {total, states});

  SmallVector<Value*> fields;
  for (const StateField& field : kernel.state_fields)
    fields.push_back(CreateAlignedLoad(FixedVectorType::get(field.type, kernel.lanes),
                                       field_of_lanes(field), Align(1)));
  emit_for(*this, getInt64(0), getInt64(kernel.lanes), getInt64(1), [&](Value* lane) {
    Value* own =
        fields.empty() ? CreatePtrAdd(states, CreateMul(lane, getInt64(size))) : new_state("lane");
    for (auto [field, values] : zip(kernel.state_fields, fields))
      CreateAlignedStore(CreateExtractElement(values, lane),
                         CreatePtrAdd(own, getInt64(field.offset)), Align(1));
    call_reduction("combine", {total, own});
  });
}

} // namespace cliffless
