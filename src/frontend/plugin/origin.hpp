#pragma once

#include <llvm/ADT/StringRef.h>

#include <cstdint>

namespace cliffless::extract {

enum class Origin : std::uint8_t { program, sycl, standard_library };

/// Whose function has this symbol. Paths cannot tell: flags rewrite them, headers are copied, and
/// programs name their folders as they like.
Origin origin_of(llvm::StringRef symbol);

} // namespace cliffless::extract
