#pragma once

#include "record/recorder.hpp"
#include "streams/operation.hpp"

namespace cliffless {

/// Tells the recorder of an operation that is about to enter a stream. Needs record::is_on().
record::Command record_operation(Operation& operation, const PooledStream& stream);

} // namespace cliffless
