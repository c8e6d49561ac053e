#include "compiler/math/vendor_library.hpp"

#include "os/lock_order.hpp"
#include "support/error.hpp"

#include <llvm/IR/Module.h>
#include <llvm/Support/MemoryBuffer.h>

#include <map>
#include <numbers>

namespace cliffless {

using namespace llvm;

namespace {

/// The file's content, which stays for the life of the process. `name` is for errors.
std::string_view read_once(const std::string& path, const std::string& name) {
  static os::LeafMutex mutex;
  // Never destroyed, as a kernel may be compiled while the process exits.
  static auto& files = *new std::map<std::string, std::unique_ptr<MemoryBuffer>>;
  const std::scoped_lock lock(mutex);
  std::unique_ptr<MemoryBuffer>& content = files[path];
  if (!content) {
    auto file = MemoryBuffer::getFile(path);
    if (!file)
      throw Error(Error::Kind::build, "cannot read " + name + ": " + file.getError().message());
    content = std::move(*file);
  }
  return content->getBuffer();
}

const Function* undefined_function(const Module& module, StringRef prefix) {
  for (const Function& function : module)
    if (function.isDeclaration() && function.getName().starts_with(prefix)) return &function;
  return nullptr;
}

} // namespace

std::vector<Function*> link_vendor_library(Module& module, const VendorLibrary& library,
                                           const std::string& path) {
  const Function* needed = undefined_function(module, library.prefix);
  if (!needed) return {};
  if (path.empty())
    throw Error(Error::Kind::build,
                ("the kernel calls " + needed->getName().substr(library.prefix.size()) +
                 ", which needs " + library.vendor + "'s " + library.name +
                 ", and none was found: " + library.remedy)
                    .str());

  const std::string name = library.name.str() + " from " + path;
  std::vector<Function*> bodies = link_math_library(module, read_once(path, name), name);
  if (const Function* missing = undefined_function(module, library.prefix))
    throw Error(Error::Kind::build, name + " lacks " + missing->getName().str());
  return bodies;
}

Value* approximate(IRBuilderBase& builder, StringRef name, Values x,
                   ApproximateInstruction& instruction) {
  using namespace std::numbers;
  const auto of = [&](StringRef other, Values y) { return instruction(builder, other, y); };
  const auto times = [&](Value* value, double factor) {
    return builder.CreateFMul(value, ConstantFP::get(value->getType(), factor));
  };
  if (name == "exp") return of("exp2", times(x[0], log2e));
  if (name == "exp10") return of("exp2", times(x[0], ln10 / ln2));
  if (name == "log") return times(of("log2", x), ln2);
  if (name == "log10") return times(of("log2", x), ln2 / ln10);
  if (name == "powr") return of("exp2", builder.CreateFMul(x[1], of("log2", x[0])));
  if (name == "tan") return of("divide", {of("sin", x), of("cos", x)});
  return of(name, x);
}

} // namespace cliffless
