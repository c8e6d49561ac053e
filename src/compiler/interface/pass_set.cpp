#include "compiler/interface/compile.hpp"
#include "support/error.hpp"

#include <llvm/ADT/StringExtras.h>

namespace cliffless {
namespace {

constexpr std::array<llvm::StringRef, static_cast<std::size_t>(Pass::count)> names = {
    "specialize", "narrow",  "split",      "widen",     "math",    "stream", "axes",
    "tile",       "coarsen", "interleave", "privatize", "atomics", "layout", "fuse"};

} // namespace

std::string_view name_of(Pass pass) { return names[static_cast<std::size_t>(pass)]; }

PassSet PassSet::parse(std::string_view list) {
  PassSet set;
  for (llvm::StringRef name : llvm::split(list, ',')) {
    name = name.trim();
    if (name.empty()) continue;
    if (name == "all") {
      set.members_.set();
      continue;
    }
    if (name == "shape") {
      set.members_ |= parse("axes,tile,coarsen,interleave,privatize").members_;
      continue;
    }
    const auto* found = std::ranges::find(names, name);
    if (found == names.end())
      throw Error(Error::Kind::invalid, "CLIFFLESS_DISABLE: there is no pass named '" + name.str() +
                                            "'; choose from " + llvm::join(names, ", ") +
                                            ", shape, all");
    set.members_.set(found - names.begin());
  }
  return set;
}

} // namespace cliffless
