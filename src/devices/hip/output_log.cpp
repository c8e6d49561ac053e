#include "devices/hip/output_log.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <span>
#include <string>
#include <thread>
#include <utility>
#include <vector>

namespace cliffless::hip {
namespace {

using namespace amdgpu_abi;

/// A faulty kernel may have overwritten a record, so nothing in one is trusted.
class RecordPrinter {
public:
  /// Takes the words after the header, and then a word of zeros.
  RecordPrinter(std::FILE* file, std::span<const std::uint64_t> words, std::size_t value_count)
      : file_(file), values_(words.first(std::min(value_count, words.size() - 1))),
        texts_(reinterpret_cast<const char*>(words.data() + values_.size()),
               words.size_bytes() - values_.size_bytes()) {}

  void print() {
    const char* next = take_text();
    while (const char* percent = std::strchr(next, '%')) {
      const Directive directive(percent);
      if (*directive.letter == 0 || directive.value_count() > values_.size()) break;
      std::fwrite(next, 1, percent - next, file_);
      next = directive.letter + 1;
      print(directive, {percent, next}, values_.first(directive.value_count()));
      values_ = values_.subspan(directive.value_count());
    }
    std::fputs(next, file_);
  }

private:
  const char* take_text() {
    const char* text = texts_.data();
    texts_.remove_prefix(std::min(std::strlen(text) + 1, texts_.size() - 1));
    return text;
  }

  void print(const Directive& directive, const std::string& text,
             std::span<const std::uint64_t> values) {
    const auto with = [&](auto value) {
      if (directive.stars == 0) std::fprintf(file_, text.c_str(), value);
      if (directive.stars == 1) std::fprintf(file_, text.c_str(), int(values[0]), value);
      if (directive.stars == 2)
        std::fprintf(file_, text.c_str(), int(values[0]), int(values[1]), value);
    };
    if (*directive.letter == '%')
      std::fputc('%', file_);
    else if (directive.takes_string())
      with(values.back() != 0 ? take_text() : "(null)");
    else if (directive.is_one_of("aAeEfFgG"))
      with(std::bit_cast<double>(values.back()));
    else if (directive.is_one_of("cdiouxX"))
      directive.is_long ? with(values.back()) : with(int(values.back()));
    else if (*directive.letter == 'p')
      with(std::bit_cast<const void*>(values.back()));
    else
      std::fputs(text.c_str(), file_);
  }

  std::FILE* const file_;
  std::span<const std::uint64_t> values_;
  std::string_view texts_;
};

/// The lock of a file, unless another thread keeps it for long. That one may be in printf, waiting
/// for a page of shared memory that this thread is about to fetch.
class FileLock {
public:
  explicit FileLock(std::FILE* file) {
    for (int attempt = 0; attempt < 100 && !file_; ++attempt) {
      if (ftrylockfile(file) == 0)
        file_ = file;
      else
        std::this_thread::sleep_for(std::chrono::microseconds(500));
    }
  }
  FileLock(const FileLock&) = delete;
  ~FileLock() {
    if (file_) funlockfile(file_);
  }

  explicit operator bool() const { return file_; }

private:
  std::FILE* file_ = nullptr;
};

} // namespace

OutputLog::OutputLog(void* memory, std::uint64_t* counter)
    : log_(*new (memory) Log), counter_(counter) {}

Output OutputLog::parameter() const {
  return {&log_, counter_, consumed_ + Log::capacity - largest_record};
}

bool OutputLog::has_failed() const { return std::atomic_ref(log_.has_failed) != 0; }

RecordHeader& OutputLog::header_at(std::uint64_t position) const {
  return reinterpret_cast<RecordHeader&>(log_.ring[position % Log::capacity]);
}

void OutputLog::flush(std::FILE* output, std::FILE* errors) {
  std::unique_lock lock(mutex_);
  if (std::atomic_ref(header_at(consumed_).bytes) == 0 && std::atomic_ref(log_.has_dropped) == 0)
    return;
  lock.unlock();
  const FileLock output_lock(output), errors_lock(errors);
  if (!output_lock || !errors_lock) return;
  lock.lock();
  const std::uint64_t first = consumed_;
  while (const std::uint64_t bytes = std::atomic_ref(header_at(consumed_).bytes)) {
    const RecordHeader header = header_at(consumed_);
    std::vector<std::uint64_t> words(
        divide_up(std::min(bytes, largest_record), sizeof(std::uint64_t)));
    for (std::size_t i = 0; i < words.size(); ++i) {
      // Any word may be a later record's header.
      const RecordHeader word = std::exchange(header_at(consumed_ + i * sizeof header), {});
      if (i > 0) words[i - 1] = std::bit_cast<std::uint64_t>(word);
    }
    consumed_ += words.size() * sizeof header;
    RecordPrinter(header.is_error ? errors : output, words, header.value_count).print();
  }
  if (consumed_ != first) std::fflush(output);
  if (const std::atomic_ref dropped(log_.has_dropped); dropped != 0) {
    dropped = 0;
    std::fputs("cliffless: some of a kernel's output was dropped: a GPU keeps 1 MiB between two "
               "waits, and 64 KiB of one call\n",
               errors);
  }
}

} // namespace cliffless::hip
