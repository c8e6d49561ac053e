#include "jit/inspect.hpp"

#include "jit/encoding.hpp"
#include "jit/identity.hpp"
#include "support/error.hpp"

namespace cliffless {

Survey inspect_variant(std::string_view recipe, const SampleLaunch& launch, SurveyDepth depth) {
  const std::string build = encode(build_identity());
  const std::optional<Recipe> read =
      recipe.starts_with(build) ? decode<Recipe>(recipe.substr(build.size())) : std::nullopt;
  if (!read)
    throw Error(Error::Kind::invalid, "the program ran with another build of Cliffless; use the "
                                      "`cliffless` that came with its libcliffless.so");
  return survey(read->kernel, read->facts, read->target, read->disabled, launch, depth);
}

} // namespace cliffless
