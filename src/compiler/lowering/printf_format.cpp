// The modifiers ll, j, t and z all mean 64 bits, as l does.
#include "compiler/lowering/lowering.hpp"

#include <llvm/IR/Constants.h>

using namespace llvm;

namespace cliffless {

PortableFormat portable_format(StringRef format) {
  PortableFormat result;
  const auto take = [&](std::size_t length) {
    const StringRef part = format.take_front(length);
    format = format.drop_front(part.size());
    return part;
  };
  while (!format.empty()) {
    result.text += take(format.find('%'));
    result.text += take(1);
    const StringRef flags = take(format.find_first_not_of("-+ #0123456789.*"));
    const StringRef length = take(format.find_first_not_of("hjltz")), letter = take(1);
    const bool is_long = !length.empty() && length[0] != 'h';
    // For a floating-point number, l means nothing.
    const bool is_integer = letter.find_first_of("diouxX") == 0;
    result.text += (flags + (!is_long ? length : is_integer ? "l" : "") + letter).str();
    result.conversions.append(flags.count('*'), '*');
    if (letter != "%") result.conversions += letter;
  }
  return result;
}

std::string without_stars(StringRef format, SmallVectorImpl<Value*>& values) {
  std::string text;
  for (const char letter : format) {
    text += letter;
    const std::string conversions = letter == '*' ? portable_format(text).conversions : "";
    if (!conversions.ends_with('*') || conversions.size() > values.size()) continue;
    auto* const place = &values[conversions.size() - 1];
    const auto* number = dyn_cast<ConstantInt>(*place);
    if (!number) continue;
    values.erase(place);
    text.pop_back();
    // A negative precision counts as none.
    if (text.ends_with('.') && number->isNegative())
      text.pop_back();
    else if (text.ends_with('.') || !number->isZero())
      text += std::to_string(number->getSExtValue());
  }
  return text;
}

} // namespace cliffless
