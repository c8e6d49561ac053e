#pragma once

/// Marks what libcliffless.so exports.
#define CLIFFLESS_API [[gnu::visibility("default")]]
