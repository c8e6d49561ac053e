// NVIDIA's assembler (13.0 at least) compiles a `selp.f32` between -0 and 1 or -1 as if the zero
// were positive, also where a register holds it or its own folding yields it. `selp.b32` copies the
// same bits, and is compiled faithfully.
#include "compiler/targets/nvptx/lowering.hpp"

#include <llvm/ADT/StringExtras.h>

using namespace llvm;

namespace cliffless::nvptx {

std::string keep_negative_zeros(StringRef ptx) {
  SmallVector<StringRef> parts;
  ptx.split(parts, "selp.f32");
  return join(parts, "selp.b32");
}

} // namespace cliffless::nvptx
