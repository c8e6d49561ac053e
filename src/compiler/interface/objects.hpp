// Kernels that get in their closure what they would load from objects. Nothing here needs LLVM's
// headers. It is thread-safe, and throws cliffless::Error.
#pragma once

#include "compiler/interface/compile.hpp"

namespace cliffless {

enum class Captured : bool { pointers, pointers_and_integers };

/// The module flag of such a kernel that counts its new pointers.
inline constexpr std::string_view object_pointers_flag = "cliffless.object_pointers";

/// The bitcode of a KernelImage that does what this kernel does. From first_added_pointer() on, its
/// closure has eight bytes for each of Signature::objects' pointers, and then for each integer.
std::string with_object_values(const PreparedKernel& kernel, std::size_t closure_size,
                               Captured captured);

} // namespace cliffless
