// CLIFFLESS_DUMP: files that show what was compiled.
#pragma once

#include "compiler/interface/compile.hpp"

namespace cliffless {

/// Writes the variant's code as NAME.HASH.o or NAME.HASH.ptx, and its facts, plan and remarks as
/// NAME.HASH.txt. `key` tells it from other variants. Creates the folder.
void dump_variant(const std::string& folder, const std::string& kernel_name, std::string_view key,
                  const Signature& signature, const Facts& facts, const TargetDescription& target,
                  const CompiledKernel& compiled);

} // namespace cliffless
