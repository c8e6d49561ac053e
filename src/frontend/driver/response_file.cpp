#include "frontend/driver/response_file.hpp"

#include "support/error.hpp"

#include <llvm/Support/CommandLine.h>
#include <llvm/Support/Error.h>

#include <fstream>
#include <iomanip>
#include <sys/mman.h>

namespace cliffless::driver {

Arguments expand_response_files(std::span<const char* const> arguments) {
  llvm::SmallVector<const char*> words(arguments.begin(), arguments.end());
  llvm::BumpPtrAllocator allocator;
  llvm::cl::ExpansionContext context(allocator, llvm::cl::TokenizeGNUCommandLine);
  if (llvm::Error error = context.expandResponseFiles(words))
    throw Error(Error::Kind::invalid, toString(std::move(error)));
  return {words.begin(), words.end()};
}

std::string write_response_file(const Arguments& arguments) {
  const std::string path = "/proc/self/fd/" + std::to_string(memfd_create("arguments", 0));
  std::ofstream file(path);
  for (const std::string& argument : arguments) file << std::quoted(argument) << '\n';
  if (!file.flush()) throw Error(Error::Kind::runtime, "cannot write a response file for Clang");
  return '@' + path;
}

} // namespace cliffless::driver
