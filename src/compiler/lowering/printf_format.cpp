// The modifiers ll, j, t and z all mean 64 bits, as l does.
#include "compiler/lowering/lowering.hpp"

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

} // namespace cliffless
