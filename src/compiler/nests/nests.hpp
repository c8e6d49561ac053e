// The steps of the pipeline that reorder a launch's loops. loop_nest.hpp says why they may.
#pragma once

#include "compiler/ir/kernel.hpp"

namespace cliffless {

void parallelize_loops(Kernel& kernel);
void delinearize(Kernel& kernel);
void tile_for_simd(Kernel& kernel);
void tile_for_simt(Kernel& kernel);
void transpose_rows(Kernel& kernel);

} // namespace cliffless
