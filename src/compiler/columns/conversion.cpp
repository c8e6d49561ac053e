// The kernels that move fields between records and columns. They are ordinary kernels, so the
// optimizer widens them and any device runs them.
//
//   item(i) { x[i] = records[i].x;  mass[i] = records[i].mass; }
#include "compiler/analysis/named_calls.hpp"
#include "compiler/interface/records.hpp"
#include "compiler/ir/workspace.hpp"

using namespace llvm;

namespace cliffless {

std::string conversion_kernel(Conversion direction, std::uint32_t record, std::uint32_t alignment,
                              std::span<const Column> columns) {
  struct Location {
    Value* address;
    Align alignment;
  };
  Workspace workspace;
  Module& module = workspace.module();
  IRBuilder<> builder(module.getContext());
  Type* pointer = builder.getPtrTy();
  Function* item =
      Function::Create(FunctionType::get(builder.getVoidTy(), {pointer, pointer}, false),
                       GlobalValue::ExternalLinkage, "cliffless.item", module);
  builder.SetInsertPoint(BasicBlock::Create(module.getContext(), "", item));
  Value* index =
      emit_call(builder, "__cliffless_global_id", builder.getInt64Ty(), builder.getInt32(0));
  const auto element = [&](unsigned slot, std::uint32_t size) {
    Value* array = builder.CreateAlignedLoad(
        pointer, builder.CreateConstGEP1_32(pointer, item->getArg(0), slot), Align(sizeof(void*)));
    return builder.CreateGEP(ArrayType::get(builder.getInt8Ty(), size), array, index);
  };

  // All loads come first, so that neighbours among the loads and among the stores can be joined.
  Value* fields = element(0, record);
  SmallVector<std::pair<Value*, Location>> stores;
  for (const auto& [slot, column] : enumerate(columns)) {
    Location from{builder.CreatePtrAdd(fields, builder.getInt64(column.offset)),
                  Align(MinAlign(alignment | record, column.offset))};
    Location to{element(1 + slot, column.width), Align(column.width)};
    if (direction == Conversion::to_records) std::swap(from, to);
    stores.emplace_back(builder.CreateAlignedLoad(builder.getIntNTy(8 * column.width), from.address,
                                                  from.alignment),
                        to);
  }
  for (const auto& [value, to] : stores)
    builder.CreateAlignedStore(value, to.address, to.alignment);
  builder.CreateRetVoid();
  return workspace.bitcode();
}

} // namespace cliffless
