#pragma once

namespace cliffless::cuda {

/// Discards the exit handlers that one of the driver's libraries registers from now on.
///
/// They would run before the destructors of the globals that the program has already constructed.
/// The driver would then refuse to write such a buffer back. They only release what the end of the
/// process releases too.
void discard_exit_handlers(void* library);

} // namespace cliffless::cuda
