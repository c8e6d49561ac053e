// The streams of an out-of-order queue.
//
// A command goes into the first stream unless it would wait there for a long command that it does
// not need, and that leaves it room on the device. Commands whose footprints conflict keep the
// order of their submission in any case, so a program that omits a dependency gets the same results
// as with one stream.
#pragma once

#include "streams/operation.hpp"

namespace cliffless {

/// How much of its device a command takes.
enum class Load : std::uint8_t {
  brief,   ///< It ends sooner than a wait between streams would.
  partial, ///< Another command could run beside it.
  full,    ///< It keeps all cores busy.
};

/// A launch must have its executable.
Load load_of(const Operation& operation, const Device& device);

/// Thread-safe. Its streams return to the pool with it.
class StreamGroup : public std::enable_shared_from_this<StreamGroup> {
public:
  static constexpr unsigned most_streams = 16;

  /// A command in some stream.
  struct Position {
    PooledStream* stream;
    Ticket ticket;
  };

  explicit StreamGroup(Device& device) : first(PooledStream::acquire(device)) {
    members_[0].stream = &first;
  }
  StreamGroup(const StreamGroup&) = delete;
  ~StreamGroup();

  /// Whether a command of this load can go into the first stream with no further thought.
  bool is_simple_for(Load load) const;
  /// Returns a stream for a command, and makes that wait for the conflicting commands in the
  /// others. It does not make it wait for `dependencies`.
  PooledStream& place(const Footprint& footprint, Load load,
                      std::span<const Position> dependencies);
  /// Must follow each command that is not brief.
  void note(const PooledStream& stream, Ticket ticket, Load load);
  /// As note(), for a command that is about to be issued.
  void note_next(const PooledStream& stream, Load load) {
    note(stream, Ticket{static_cast<std::uint64_t>(stream.last_ticket()) + 1}, load);
  }
  /// From now on all commands go into the first stream, after all earlier ones.
  void merge();

  PooledStream& first;

private:
  struct Member {
    /// The latest command that another one of this load should not queue up behind.
    Ticket obstacle_for(Load load) const { return load == Load::full ? last_partial : last_long; }

    PooledStream* stream = nullptr;
    std::atomic<Ticket> last_long{}, last_partial{};
  };

  std::span<Member> members() { return {members_.data(), count_}; }

  std::array<Member, most_streams> members_;
  std::atomic<unsigned> count_ = 1;
  std::atomic<bool> is_merged_ = false;

  os::Mutex<os::Rank::stream_pool> mutex_; ///< Held while a stream is chosen.
  unsigned next_in_turn_ = 0;
};

} // namespace cliffless
