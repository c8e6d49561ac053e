#pragma once

#include "devices/cpu/operations.hpp"
#include "devices/cpu/thread_pool.hpp"

namespace cliffless::cpu {

/// A stream has no thread of its own. Whoever ends a command starts the next: by running it if it
/// is small, and otherwise by posting it to the pool.
std::unique_ptr<Stream> create_stream(ThreadPool& pool, const Machine& machine);

} // namespace cliffless::cpu
