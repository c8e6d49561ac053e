// PTX says that a store chops the bits of a register that is wider than what is stored. But if the
// register holds the result of a floating-point instruction, NVIDIA's assembler (13.0 at least)
// converts the number instead.
#include "compiler/targets/nvptx/lowering.hpp"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/FormatVariadic.h>

using namespace llvm;

namespace cliffless::nvptx {
namespace {

/// Of a register as LLVM names it. Zero for a number.
unsigned bits_of(StringRef operand) {
  if (operand.starts_with("%rd")) return 64;
  if (operand.starts_with("%rs")) return 16;
  return operand.starts_with("%r") ? 32 : 0;
}

/// Takes a line such as "st.global.v2.b16 [%rd1+8], {%r1, %r2};".
std::string rewritten(StringRef store) {
  const auto [head, tail] = store.split("], ");
  unsigned stored_bits = 0;
  if (head.split('[').first.rtrim().rsplit('.').second.drop_front().getAsInteger(10, stored_bits))
    return store.str();

  std::string conversions;
  SmallVector<std::string> operands;
  for (StringRef operand : split(tail.trim("{}; \t"), ", ")) {
    operands.push_back(operand.str());
    if (bits_of(operand) <= stored_bits) continue;
    operands.back() = formatv("%chopped{0}", operands.size());
    conversions += formatv(".reg .b{0} {1}; cvt.u{2}.u{3} {1}, {4}; ", std::max(stored_bits, 16U),
                           operands.back(), stored_bits, bits_of(operand), operand);
  }
  if (conversions.empty()) return store.str();
  const std::string values = operands.size() > 1 ? "{" + join(operands, ", ") + "}" : operands[0];
  return "\t{ " + conversions + head.ltrim().str() + "], " + values + "; }";
}

} // namespace

std::string truncate_before_stores(std::string_view ptx) {
  std::string result;
  for (const StringRef line : split(ptx, '\n')) {
    result += line.ltrim().starts_with("st.") ? rewritten(line) : line.str();
    result += '\n';
  }
  return result;
}

} // namespace cliffless::nvptx
