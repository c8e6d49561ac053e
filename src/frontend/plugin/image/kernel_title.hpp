#pragma once

#include <llvm/IR/Function.h>

#include <string>

namespace cliffless::plugin {

/// What people would call a kernel: the name that the program gave it, or else its function
/// object's type, or else "lambda in" and the function around it. `image_of` is the function that
/// asks for its image. Empty if that is not registered under any name.
std::string kernel_title(const llvm::Function& image_of);

} // namespace cliffless::plugin
