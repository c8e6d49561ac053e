#pragma once

namespace cliffless::os {

/// A function of the C library whose callers are sent to one of ours.
struct Redirect {
  const char* name;
  void* replacement;
  void** original; ///< Set before any caller is sent.
};

/// What a replacement stands for: `original<our_read>` is the C library's read.
template <auto replacement> constinit inline decltype(replacement) original = nullptr;

/// A replacement may have several names, if they are names of one function.
template <auto replacement> Redirect redirect(const char* name) {
  return {name, reinterpret_cast<void*>(replacement),
          reinterpret_cast<void**>(&original<replacement>)};
}

} // namespace cliffless::os
