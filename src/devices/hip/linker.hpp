// AMDGPU code objects, as LLVM's "User Guide for AMDGPU Backend" describes them. Both functions
// throw an Error of Kind::build for any other input.
#pragma once

#include "compiler/interface/amdgpu_abi.hpp"

#include <string>
#include <string_view>
#include <vector>

namespace cliffless::hip {

/// Turns the compiler's object into a code object for hipModuleLoadData, and renames its kernel.
std::string link(std::string_view object, const std::string& kernel_name);

struct KernelMetadata {
  struct Parameter {
    std::uint32_t offset, size;
  };

  bool has_output() const { return parameters.size() > amdgpu_abi::output; }

  std::string name;
  std::string target; ///< "amdgcn-amd-amdhsa--gfx90a:xnack-"
  std::vector<Parameter> parameters;
  std::uint32_t most_threads = 0, wavefront_size = 0;
  std::uint32_t static_local_bytes = 0, private_bytes = 0;
  std::uint32_t vector_registers = 0;
};

/// Takes the input or the result of link().
KernelMetadata metadata_of(std::string_view code);

} // namespace cliffless::hip
