// The targets that the tests of math lower for.
#pragma once

#include "compiler/interface/target_description.hpp"

#include <stdexcept>
#include <string>

namespace cliffless {

/// "sse2", "avx2", "avx512" or "nvidia".
inline TargetDescription target_named(const std::string& name) {
  TargetDescription target;
  target.triple = "x86_64-unknown-linux-gnu";
  target.cpu = "x86-64";
  if (name == "sse2") {
    target.features = "+sse2";
    target.has_fma = false;
  } else if (name == "avx2") {
    target.features = "+avx2,+fma";
    target.vector_bytes = 32;
  } else if (name == "avx512") {
    target.features = "+avx2,+fma,+avx512f,+avx512vl";
    target.vector_bytes = 64;
  } else if (name == "nvidia") {
    target.model = TargetDescription::Model::simt;
    target.triple = "nvptx64-nvidia-cuda";
    target.cpu = "sm_75";
  } else {
    throw std::invalid_argument("unknown target " + name);
  }
  return target;
}

} // namespace cliffless
