#include "frontend/driver/response_file.hpp"

#include "support/error.hpp"

#include <cctype>
#include <fstream>
#include <iomanip>
#include <optional>
#include <sys/mman.h>

namespace cliffless::driver {
namespace {

constexpr int max_nesting = 32;

Arguments read_words(std::istream& file) {
  Arguments words;
  bool in_word = false;
  std::optional<char> quote;
  for (char c = 0; file.get(c);) {
    if (!quote && std::isspace(static_cast<unsigned char>(c))) {
      in_word = false;
      continue;
    }
    if (!in_word) words.emplace_back();
    in_word = true;
    if (c == quote) {
      quote.reset();
    } else if (!quote && (c == '"' || c == '\'')) {
      quote = c;
    } else {
      if (c == '\\') file.get(c);
      words.back() += c;
    }
  }
  return words;
}

void expand(const Arguments& arguments, int nesting, Arguments& result) {
  for (const std::string& argument : arguments) {
    std::ifstream file;
    if (argument.starts_with('@')) file.open(argument.substr(1));
    if (!file.is_open())
      result.push_back(argument);
    else if (nesting == max_nesting)
      throw Error(Error::Kind::invalid, "response file '" + argument + "' includes itself");
    else
      expand(read_words(file), nesting + 1, result);
  }
}

} // namespace

Arguments expand_response_files(const Arguments& arguments) {
  Arguments result;
  expand(arguments, 0, result);
  return result;
}

std::string write_response_file(const Arguments& arguments) {
  const std::string path = "/proc/self/fd/" + std::to_string(memfd_create("arguments", 0));
  std::ofstream file(path);
  for (const std::string& argument : arguments) file << std::quoted(argument) << '\n';
  if (!file.flush()) throw Error(Error::Kind::runtime, "cannot write a response file for Clang");
  return '@' + path;
}

} // namespace cliffless::driver
