#include <cliffless/export.hpp>

/// For host code that uses accessors but was compiled without the plug-in.
extern "C" CLIFFLESS_API bool __cliffless_on_device() noexcept { return false; }
