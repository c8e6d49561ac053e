#include "memory/issue.hpp"

#include "memory/allocations.hpp"
#include "memory/recording.hpp"
#include "memory/shared/shared_memory.hpp"

#include <algorithm>
#include <cassert>

namespace cliffless {
namespace {

/// Walks a box's bytes in the longest contiguous runs.
class Cursor {
public:
  explicit Cursor(const Operand& operand)
      : first_(static_cast<std::byte*>(const_cast<void*>(operand.address))), box_(operand.box) {
    if (box_.rows == 1 || box_.row_pitch == box_.row_bytes) {
      box_ = {box_.row_bytes * box_.rows, box_.planes, box_.plane_pitch};
      if (box_.row_pitch == box_.row_bytes) box_ = {box_.bytes()};
    }
  }

  std::size_t run_bytes(std::size_t position) const {
    return box_.row_bytes - position % box_.row_bytes;
  }

  std::byte* at(std::size_t position) const {
    const std::size_t row = position / box_.row_bytes;
    return first_ + row / box_.rows * box_.plane_pitch + row % box_.rows * box_.row_pitch +
           position % box_.row_bytes;
  }

private:
  std::byte* first_;
  Box box_;
};

class Issuer {
public:
  Issuer(const PooledStream& stream, Profile* profile, const record::Command& recorded)
      : stream_(stream.device_stream()), profile_(profile), recorded_(recorded) {
    // A device that shares the host's memory faults on shared memory as the host does.
    if (shared::is_active() && !stream.device().properties().shares_host_memory)
      shared_.emplace(stream.device(), stream_);
  }

  Ticket operator()(const Marker&) { return stream_.copy(nullptr, nullptr, 0, timing(true, true)); }

  Ticket operator()(const Prefetch& prefetch) {
    if (shared_) shared_->prefetch(prefetch.address, prefetch.bytes);
    return (*this)(Marker{});
  }

  Ticket operator()(Launch& launch) {
    if (shared_)
      return shared_->launch(*launch.executable, launch.closure.span(), launch.geometry,
                             timing(true, true), signature_of(*launch.image), allocations());
    return stream_.launch(*launch.executable, launch.closure.span(), launch.geometry,
                          timing(true, true));
  }

  Ticket operator()(const Copy& copy) {
    const Cursor to(copy.to), from(copy.from);
    return in_runs(
        copy.from.box.bytes(),
        [&](std::size_t position) {
          const std::size_t bytes = std::min(to.run_bytes(position), from.run_bytes(position));
          return shared_ ? shared_->bytes_in_one_place(from.at(position), bytes) : bytes;
        },
        [&](std::size_t position, std::size_t bytes, const std::shared_ptr<Timing>& timing) {
          if (shared_) return shared_->copy(to.at(position), from.at(position), bytes, timing);
          return stream_.copy(to.at(position), from.at(position), bytes, timing);
        });
  }

  Ticket operator()(Fill& fill) {
    const Cursor to(fill.to);
    const std::span<const std::byte> pattern = fill.pattern.span();
    return in_runs(
        fill.to.box.bytes(), [&](std::size_t position) { return to.run_bytes(position); },
        [&](std::size_t position, std::size_t bytes, const std::shared_ptr<Timing>& timing) {
          const std::size_t count = bytes / pattern.size();
          if (shared_) return shared_->fill(to.at(position), pattern, count, timing);
          return stream_.fill(to.at(position), pattern, count, timing);
        });
  }

  Ticket operator()(const HostTask&) {
    assert(false && "a host task cannot be put in a stream");
    return {};
  }

private:
  template <typename Measure, typename Put>
  Ticket in_runs(std::size_t total, Measure run_bytes, Put put) {
    if (total == 0) return (*this)(Marker{});
    Ticket ticket{};
    for (std::size_t position = 0; position < total;) {
      const std::size_t bytes = run_bytes(position);
      ticket = put(position, bytes, timing(position == 0, position + bytes == total));
      position += bytes;
    }
    return ticket;
  }

  std::shared_ptr<Timing> timing(bool is_first, bool is_last) {
    if (is_first) return recorded_.first_part(profile_ ? profile_->first_part : nullptr);
    if (!is_last) return nullptr;
    return recorded_.last_part(profile_ ? profile_->last_part = std::make_shared<Timing>()
                                        : nullptr);
  }

  Stream& stream_;
  Profile* profile_;
  const record::Command& recorded_;
  std::optional<shared::Commands> shared_;
};

} // namespace

Ticket put_in_stream(Operation& operation, PooledStream& stream, Profile* profile) {
  const record::Command recorded =
      record::is_on() ? record_operation(operation, stream) : record::Command();
  const Ticket ticket = std::visit(Issuer(stream, profile, recorded), operation);
  stream.note_ticket(ticket);
  return ticket;
}

} // namespace cliffless
