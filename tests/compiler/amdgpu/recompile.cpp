// Compiles and links, for AMD GPUs, the variants that programs have recorded for `cliffless
// explain` on any device.
#include "compiler/interface/amdgpu_abi.hpp"
#include "devices/hip/linker.hpp"
#include "jit/encoding.hpp"
#include "support/error.hpp"
#include "tools/explain/records.hpp"

#include <llvm/Support/CommandLine.h>
#include <llvm/Support/raw_ostream.h>

#include <set>

using namespace cliffless;
namespace cl = llvm::cl;

namespace {

cl::opt<std::string> folder(cl::Positional, cl::Required, cl::desc("<folder of records>"));
cl::opt<std::string> ocml("ocml", cl::desc("The path of ocml.bc"));
cl::opt<bool> all_chips("all-chips",
                        cl::desc("Compile each for every chip, and not for one in turn"));
cl::opt<bool> all_variants("all-variants", cl::desc("And not only the first of each kernel"));
cl::opt<unsigned> every("every", cl::desc("Take one in so many"), cl::init(1));
cl::opt<bool> no_scratch("no-scratch", cl::desc("It is a failure to need private memory"));

/// They follow the identity of the build.
CompilationInputs inputs_of(const explain::VariantRecord& variant) {
  const std::string_view bytes = variant.encoded_inputs;
  const std::size_t length = decode<std::size_t>(bytes.substr(0, sizeof length)).value();
  return decode<CompilationInputs>(bytes.substr(sizeof length + length)).value();
}

bool is_out_of_memory(const std::exception& failure) {
  const auto* error = dynamic_cast<const Error*>(&failure);
  return error && error->kind() == Error::Kind::out_of_memory;
}

void compile_for(const char* chip, const CompilationInputs& inputs) {
  const TargetDescription target{TargetDescription::Model::simt, amdgpu_abi::triple, chip, "",
                                 ocml};
  const CompiledKernel compiled = compile(inputs.kernel, inputs.facts, target, inputs.disabled);
  const hip::KernelMetadata linked = hip::metadata_of(hip::link(compiled.code, "kernel"));
  if (linked.parameters.size() > amdgpu_abi::output + 1)
    throw std::runtime_error("it has hidden arguments");
  if (no_scratch && linked.private_bytes > 0)
    throw std::runtime_error("it needs " + std::to_string(linked.private_bytes) +
                             " bytes of scratch memory");
}

} // namespace

int main(int argc, char** argv) try {
  cl::ParseCommandLineOptions(argc, argv);
  std::set<std::string> seen;
  unsigned offered = 0, compiled = 0, failed = 0;
  for (const explain::VariantRecord& variant : explain::read_records(folder.c_str(), 0).variants) {
    const CompilationInputs inputs = inputs_of(variant);
    if (!seen.insert(all_variants ? variant.encoded_inputs : inputs.kernel.bitcode).second ||
        offered++ % every != 0)
      continue;
    for (std::size_t turn = 0; turn < (all_chips ? amdgpu_abi::chips.size() : 1); ++turn) {
      const char* chip = amdgpu_abi::chips[compiled++ % amdgpu_abi::chips.size()];
      try {
        compile_for(chip, inputs);
      } catch (const std::exception& error) {
        // A CPU allows far more private memory than any GPU.
        if (inputs.target.model == TargetDescription::Model::simd && is_out_of_memory(error))
          continue;
        llvm::errs() << variant.place << " for " << chip << ": " << error.what() << "\n";
        ++failed;
      }
    }
  }
  llvm::outs() << compiled << " code objects from " << offered << " variants, of which " << failed
               << " failed\n";
  return compiled == 0 || failed > 0;
} catch (const std::exception& error) {
  llvm::errs() << "error: " << error.what() << "\n";
  return 1;
}
