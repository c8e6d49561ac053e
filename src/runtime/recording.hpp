#pragma once

#include "record/recorder.hpp"
#include "runtime/operation.hpp"

namespace cliffless {

/// Tells the recorder of an operation that is about to enter a lane. Needs record::is_on().
record::Command record_operation(Operation& operation, const Lane& lane);

} // namespace cliffless
