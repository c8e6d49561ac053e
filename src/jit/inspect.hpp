#pragma once

#include "compiler/interface/survey.hpp"

#include <cliffless/export.hpp>

namespace cliffless {

/// Surveys the variant that CachingCompiler::encoded_inputs describes. The runtime exports this for
/// the `cliffless` of its own build alone, and any other build's inputs are an error.
CLIFFLESS_API Survey inspect_variant(std::string_view encoded_inputs, const SampleLaunch& launch,
                                     SurveyDepth depth);

} // namespace cliffless
