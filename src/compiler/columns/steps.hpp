// The parts of the analysis of records. Each has a source file of its own.
#pragma once

#include "compiler/interface/records.hpp"

#include <llvm/ADT/STLFunctionalExtras.h>
#include <llvm/IR/Module.h>

namespace cliffless {

/// The value of one of the closure's integers in the launch, or nothing for any other value.
using IntegerReader = llvm::function_ref<std::optional<std::uint64_t>(const llvm::Value*)>;

/// The closure's integers whose values would show more of the records: first those that multiply an
/// index, and once there are none, those that choose a field.
llvm::SmallVector<llvm::Argument*> integers_to_bind(llvm::Function& item, IntegerReader value_of);

/// Gives each field or array that an access chooses between an access of its own.
void separate_choices(llvm::Function& item);

std::vector<RecordUse> describe_records(llvm::Function& item, IntegerReader value_of);

} // namespace cliffless
