// The host's side of sycl::stream: the log's memory, and its formatting.
#include "runtime/submission/command_group.hpp"

#include <sycl/stream.hpp>
#include <sycl/usm.hpp>

#include <algorithm>
#include <bit>
#include <iostream>
#include <map>
#include <sstream>

CLIFFLESS_BEGIN_SYCL

using cliffless::OutputLog;
using cliffless::OutputRecord;

namespace {

/// A record gives at least one character unless it is a manipulator, so this leaves room for
/// several of those before each value.
constexpr std::uint64_t records_per_character = 4, most_records = std::uint64_t{1} << 22;
constexpr int most_digits = 1024;

/// One work-item's output since its last flush, and the manipulators that are in force.
class Statement {
public:
  Statement() { text_.imbue(std::locale::classic()); }

  /// Returns whether the record ends the statement.
  bool add(const OutputRecord& record) {
    using enum OutputRecord::Kind;
    const auto digits = [&] { return std::clamp(static_cast<int>(record.value), 0, most_digits); };
    switch (record.kind) {
    case text:
      for (unsigned i = 0; i < record.size; ++i)
        text_.put(static_cast<char>(record.value >> 8 * i));
      break;
    case signed_integer:
      if (text_.flags() & std::ios::dec)
        number() << static_cast<std::int64_t>(record.value);
      else
        number() << (record.value & UINT64_MAX >> (64 - 8 * record.size));
      break;
    case unsigned_integer: number() << record.value; break;
    case double_precision: number() << std::bit_cast<double>(record.value); break;
    case single_precision: number() << std::bit_cast<float>(std::uint32_t(record.value)); break;
    case address: number() << std::bit_cast<const void*>(record.value); break;
    case precision: text_.precision(digits()); break;
    case width: width_ = digits(); break;
    case manipulator: return apply(static_cast<stream_manipulator>(record.value));
    }
    return false;
  }

  std::string_view characters() const { return text_.view(); }

private:
  std::ostream& number() {
    text_.width(width_);
    return text_;
  }

  bool apply(stream_manipulator manipulator) {
    switch (manipulator) {
    case endl: text_.put('\n'); return true;
    case flush: return true;
    case dec: std::dec(text_); break;
    case hex: std::hex(text_); break;
    case oct: std::oct(text_); break;
    case noshowbase: std::noshowbase(text_); break;
    case showbase: std::showbase(text_); break;
    case noshowpos: std::noshowpos(text_); break;
    case showpos: std::showpos(text_); break;
    case fixed: std::fixed(text_); break;
    case scientific: std::scientific(text_); break;
    case hexfloat: std::hexfloat(text_); break;
    case defaultfloat: std::defaultfloat(text_); break;
    }
    return false;
  }

  std::ostringstream text_;
  int width_ = 0;
};

/// The output of each work-item in turn, so that it is the same in every run.
void print(const OutputLog& log) {
  std::map<std::uint64_t, std::vector<OutputRecord>> by_work_item;
  for (const OutputRecord& record : std::span(log.records, std::min(*log.count, log.capacity)))
    by_work_item[record.work_item].push_back(record);
  std::string output;
  for (const auto& [work_item, records] : by_work_item) {
    Statement statement;
    for (const OutputRecord& record : records)
      if (statement.add(record)) output += std::exchange(statement, {}).characters();
    output += statement.characters();
  }
  std::cout.write(output.data(), std::ssize(output)).flush();
  if (*log.count > log.capacity)
    std::cerr << "cliffless: a sycl::stream was full, and dropped " << *log.count - log.capacity
              << " of its " << *log.count << " values\n";
}

std::atomic<std::uint64_t> streams_made = 0;

} // namespace

stream::stream(std::size_t total_buffer_size, std::size_t work_item_buffer_size, handler& group,
               const property_list&)
    : size_(total_buffer_size), work_item_size_(work_item_buffer_size), state_(++streams_made) {
  cliffless::CommandGroup& commands = *detail::Internals::state(group);
  const auto owner = detail::Internals::wrap<context>(commands.queue().context);
  const std::uint64_t capacity =
      std::min(size_, most_records / records_per_character) * records_per_character;
  // The first record's room holds the count.
  auto* memory = malloc_host<OutputRecord>(capacity + 1, owner);
  if (!memory) throw exception(errc::memory_allocation, "there is no memory for the stream");
  const std::shared_ptr<OutputRecord> held(memory, [owner](void* all) { free(all, owner); });
  memory->value = 0;
  writer_.log = {&memory->value, memory + 1, capacity};
  commands.add_epilogue([held, log = writer_.log] {
    print(log);
    *log.count = 0; // A graph may run the kernel again.
  });
}

CLIFFLESS_END_SYCL
