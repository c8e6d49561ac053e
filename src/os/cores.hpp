// The processors that the runtime's threads may use.
//
// They are those of the affinity mask of the first thread that asks. But an OpenMP runtime that
// binds its threads has narrowed that mask to one place, so then they are those of all its places.
#pragma once

namespace cliffless::os {

/// How many threads can run at once, on those processors and within the CPU quota. The first call
/// may take the dynamic loader's lock.
unsigned usable_cores();

/// Lets this thread run on any of them, whatever mask it has inherited.
void use_all_cores();

} // namespace cliffless::os
