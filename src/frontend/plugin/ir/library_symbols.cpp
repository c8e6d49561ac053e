// In the Itanium ABI a symbol begins with its outermost namespace:
//
//   _ZNK12cliffless_v14sycl4itemILi1ELb1EE6get_idEv    sycl::item<1>::get_id() const
//   _ZZSt4sortIPiEvT_S1_ENKUlvE_clEv                   a lambda in std::sort<int*>
#include "frontend/plugin/ir/library_symbols.hpp"

#include "compiler/interface/source_marks.hpp"

namespace cliffless::plugin {

using namespace llvm;

StringRef library_mark_of(StringRef symbol) {
  if (symbol.starts_with("__cliffless_")) return sycl_mark;
  if (!symbol.consume_front("_Z")) return "";
  // Local entities, nesting, and the qualifiers of a member function.
  const StringRef scope = symbol.ltrim("ZNVKRO");
  if (scope.starts_with("12cliffless_v1") || scope.starts_with("9cliffless")) return sycl_mark;
  // `S` abbreviates std and some of its classes. The last two are placement new.
  const bool is_standard = scope.starts_with("S") || scope.starts_with("9__gnu_cxx") ||
                           is_contained({"nwmPv", "namPv"}, scope);
  return is_standard ? standard_library_mark : "";
}

} // namespace cliffless::plugin
