#include "jit/inspect.hpp"

#include "jit/encoding.hpp"
#include "os/libraries.hpp"
#include "support/error.hpp"

namespace cliffless {

Survey inspect_variant(std::string_view encoded_inputs, const SampleLaunch& launch,
                       SurveyDepth depth) {
  const std::string build = encode(os::own_build_id());
  const std::optional<CompilationInputs> read =
      encoded_inputs.starts_with(build)
          ? decode<CompilationInputs>(encoded_inputs.substr(build.size()))
          : std::nullopt;
  if (!read)
    throw Error(Error::Kind::invalid, "the program ran with another build of Cliffless; use the "
                                      "`cliffless` that came with its libcliffless.so");
  return survey(read->kernel, read->facts, read->target, read->disabled, launch, depth);
}

} // namespace cliffless
