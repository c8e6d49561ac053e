#pragma once

#include <chrono>
#include <functional>
#include <optional>
#include <string>

namespace cliffless::os {

/// Runs `question` in a forked child that prints nothing, so that whatever it loads or breaks
/// leaves this process alone. Nothing if the child crashes, or takes longer than `patience`.
std::optional<std::string> answer_of_child(const std::function<std::string()>& question,
                                           std::chrono::milliseconds patience);

} // namespace cliffless::os
