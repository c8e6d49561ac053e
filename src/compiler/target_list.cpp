#include "compiler/target_list.hpp"

#include "compiler/targets/amdgpu/target.hpp"
#include "compiler/targets/nvptx/target.hpp"
#include "compiler/targets/spirv/target.hpp"
#include "compiler/targets/x86/target.hpp"
#include "support/error.hpp"

namespace cliffless {

std::unique_ptr<Target> create_target(const TargetDescription& description) {
  switch (llvm::Triple(description.triple).getArch()) {
  case llvm::Triple::x86_64: return x86::create_target(description);
  case llvm::Triple::nvptx64: return nvptx::create_target(description);
  case llvm::Triple::amdgcn: return amdgpu::create_target(description);
  case llvm::Triple::spirv64: return spirv::create_target(description);
  default: throw Error(Error::Kind::build, "there is no target for " + description.triple);
  }
}

} // namespace cliffless
