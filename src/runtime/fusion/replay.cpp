#include "runtime/fusion/replay.hpp"

namespace cliffless::fusion {
namespace {

/// A launch that is replayed saves about this. It must not take longer to hold one and plan for it.
constexpr std::uint64_t saving_ns = 4000;

} // namespace

void Replay::note(std::size_t index, bool gains) {
  if (index == 0) opened_ns_ = 0;
  if (gains && opened_ns_ == 0) opened_ns_ = now_ns();
  gains_[index] = gains;
}

void Replay::judge(std::size_t commands) {
  const bool pays = opened_ns_ != 0 && (now_ns() - opened_ns_ < commands * saving_ns ||
                                        settings().passes == PassPolicy::eager);
  outcome_ = pays ? Predictor::Outcome::fused : Predictor::Outcome::not_worthwhile;
}

void Replay::begin_window(std::size_t commands, Stream& stream,
                          const std::shared_ptr<ErrorSink>& errors) {
  if (is_left_open()) current_ = take_open_batch();
  if (current_.stream != &stream) current_.end();
  if (!current_.stream && commands > 1 && opened_ns_ != 0) {
    stream.begin_batch();
    current_ = {&stream, errors};
  }
  current_.commands += commands;
}

void Replay::end_window(std::size_t commands, bool comes_round) {
  if (!comes_round || outcome_ != Predictor::Outcome::fused ||
      current_.commands + commands > most_commands)
    return current_.end();
  const std::lock_guard lock(mutex_);
  left_open_ = std::exchange(current_, {});
  is_left_open_ = true;
}

Replay::Batch Replay::take_open_batch() {
  const std::lock_guard lock(mutex_);
  is_left_open_ = false;
  return std::exchange(left_open_, {});
}

void Replay::Batch::end() {
  if (!stream) return;
  run_and_report(errors.get(), [&] { stream->end_batch(); });
  *this = {};
}

} // namespace cliffless::fusion
