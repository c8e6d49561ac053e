// cliffless++: stock Clang with our headers, our plug-in and our runtime.
#include "frontend/driver/command_line.hpp"
#include "frontend/driver/find_clang.hpp"
#include "frontend/driver/response_file.hpp"
#include "support/error.hpp"

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <unistd.h>

namespace cliffless::driver {
namespace {

/// Returns only if it fails, with errno set.
void exec(const char* program, const Arguments& arguments) {
  std::vector<const char*> words{program};
  for (const std::string& argument : arguments) words.push_back(argument.c_str());
  words.push_back(nullptr);
  execv(program, const_cast<char* const*>(words.data()));
}

[[noreturn]] void exec_clang(const Arguments& arguments) {
  const char* search_path = std::getenv("PATH");
  const std::string clang = find_clang(CLIFFLESS_CLANG, search_path ? search_path : "");
  exec(clang.c_str(), arguments);
  if (errno == E2BIG) exec(clang.c_str(), {write_response_file(arguments)});
  throw Error(Error::Kind::runtime, "cannot run " + clang + ": " + std::strerror(errno));
}

[[noreturn]] void run(std::span<const char* const> arguments) {
  const auto root = std::filesystem::read_symlink("/proc/self/exe").parent_path().parent_path();
  const ClangCommand command = translate(expand_response_files(arguments), root);
  if (!command.note.empty()) std::fprintf(stderr, "cliffless++: note: %s\n", command.note.c_str());
  if (std::ranges::count(command.arguments, "--version") != 0) {
    std::puts("Cliffless " CLIFFLESS_VERSION);
    std::fflush(stdout);
  }
  exec_clang(command.arguments);
}

} // namespace
} // namespace cliffless::driver

int main(int argc, char** argv) try {
  cliffless::driver::run({argv + 1, argv + argc});
} catch (const std::exception& error) {
  std::fprintf(stderr, "cliffless++: error: %s\n", error.what());
  return 1;
}
