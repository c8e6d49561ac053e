#include "tools/explain/records.hpp"

#include "record/format.hpp"

#include <llvm/Support/MemoryBuffer.h>

#include <sstream>

namespace cliffless::explain {
namespace {

namespace fs = std::filesystem;

constexpr double nanosecond = 1e-9;

class RecordFile {
public:
  /// It is read and not mapped, as a process that outlives the run may still be changing it.
  explicit RecordFile(const fs::path& path)
      : buffer_(llvm::MemoryBuffer::getFile(path.string(), /*IsText=*/false,
                                            /*RequiresNullTerminator=*/true, /*IsVolatile=*/true)),
        bytes_(buffer_ ? (*buffer_)->getBuffer() : "") {}

  const record::Header* header() const {
    const std::span<const record::Header> found = all<record::Header>({0, sizeof(record::Header)});
    return found.empty() || found[0].magic != record::Header::expected_magic ? nullptr
                                                                             : found.data();
  }

  /// Empty if the extent is not in the file.
  template <typename T> std::span<const T> all(record::Extent extent) const {
    if (extent.offset % alignof(T) != 0 ||
        std::size_t{extent.offset} + extent.bytes > bytes_.size())
      return {};
    return {reinterpret_cast<const T*>(bytes_.data() + extent.offset), extent.bytes / sizeof(T)};
  }

  std::string text(record::Extent extent) const {
    const std::span<const char> characters = all<char>(extent);
    return {characters.begin(), characters.end()};
  }

  /// A list's entries by their offsets, and so the oldest first.
  template <typename T> std::map<record::Offset, const T*> list(record::Offset offset) const {
    std::map<record::Offset, const T*> entries;
    while (offset != 0) {
      const std::span<const T> entry = all<T>({offset, sizeof(T)});
      if (entry.empty() || !entries.emplace(offset, entry.data()).second) break;
      offset = entry[0].next;
    }
    return entries;
  }

private:
  llvm::ErrorOr<std::unique_ptr<llvm::MemoryBuffer>> buffer_;
  llvm::StringRef bytes_;
};

double seconds_each(const record::Bin& bin) {
  if (bin.timed < 2) return double(bin.nanoseconds) * nanosecond;
  return double(bin.nanoseconds - bin.longest) * nanosecond / double(bin.timed - 1);
}

Costs costs_in(const record::VariantStats& stats) {
  Costs costs;
  for (std::size_t index = 0; index < record::activity_count; ++index) {
    Cost& cost = costs[static_cast<Activity>(index)];
    cost.repeats = stats.activities[index].repeats;
    for (const record::Bin& bin : stats.activities[index].bins) {
      const std::uint64_t untimed = bin.count - std::min<std::uint64_t>(bin.sampled, bin.count);
      cost +=
          {.count = bin.count,
           .amount = bin.amount,
           .seconds = double(bin.nanoseconds) * nanosecond + double(untimed) * seconds_each(bin),
           .timed = bin.timed,
           .unfinished = bin.sampled - std::min<std::uint64_t>(bin.timed, bin.sampled)};
    }
  }
  return costs;
}

VariantRecord read_variant(const RecordFile& file, const record::Variant& stored) {
  VariantRecord variant;
  variant.hash = stored.hash;
  variant.is_on_columns = stored.role == record::Role::on_columns;
  variant.title = file.text(stored.title);
  variant.place = file.text(stored.place);
  variant.encoded_inputs = file.text(stored.encoded_inputs);
  std::istringstream sources(file.text(stored.sources));
  for (std::string path; std::getline(sources, path);) variant.sources.emplace_back(path);
  variant.registers = stored.registers;
  variant.stack_bytes = stored.stack_bytes;
  variant.device = {file.text(stored.device_name), stored.is_gpu, stored.compute_units,
                    stored.cache_bytes};
  variant.sample = {stored.geometry, file.text(stored.closure), {}};
  for (const record::Array& array : file.all<record::Array>(stored.arrays))
    variant.sample.arrays.push_back({array.start, array.bytes, array.is_shared, array.is_remote});
  variant.unfused = file.text(stored.unfused);
  variant.costs = costs_in(stored.stats);
  variant.awaited = stored.stats.awaited;
  for (const auto& [offset, accessor] : file.list<record::HostAccessor>(stored.host_accessors))
    variant.host_accessors.push_back(
        {file.text(accessor->place), accessor->writes, accessor->count, accessor->bytes});
  for (const record::Bin& bin :
       stored.stats.activities[static_cast<std::size_t>(Activity::kernel)].bins) {
    if (bin.timed == 0 || bin.count == 0) continue;
    variant.items_each = double(bin.amount) / double(bin.count);
    variant.seconds_each = seconds_each(bin);
  }
  return variant;
}

void add_remark(Records& records, const std::string& remark) {
  if (std::ranges::count(records.remarks, remark) == 0) records.remarks.push_back(remark);
}

void read_process(const RecordFile& file, std::uint64_t start, Records& records) {
  const record::Header* header = file.header();
  if (!header)
    return add_remark(records,
                      "a process left no record that this `cliffless` can read: it has "
                      "another version of Cliffless, or the folder for temporary files is full");
  if (header->is_incomplete)
    add_remark(records, "some kernels are missing, as there was no room to record them");
  for (const auto& [offset, remark] : file.list<record::Remark>(header->remarks))
    add_remark(records, file.text(remark->text));

  records.costs += costs_in(header->before_any_kernel);
  std::map<record::Offset, std::size_t> indices;
  for (const auto& [offset, stored] : file.list<record::Variant>(header->variants)) {
    indices[offset] = records.variants.size();
    VariantRecord& variant = records.variants.emplace_back(read_variant(file, *stored));
    variant.was_launched_last = offset == header->latest_launched;
    records.costs += variant.costs;
  }

  if (header->timeline == 0) return;
  const auto spans = file.all<record::Span>({header->timeline, sizeof(record::Timeline)});
  records.dropped_spans +=
      header->span_count - std::min<std::uint64_t>(header->span_count, spans.size());
  for (const record::Span& span : spans) {
    if (span.start < start || span.end < span.start ||
        std::size_t(span.activity) >= record::activity_count)
      continue;
    const auto variant = indices.find(span.variant);
    records.spans.push_back(
        {double(span.start - start) * nanosecond, double(span.end - start) * nanosecond,
         span.amount, span.process, span.track, span.activity, span.is_on_host,
         variant == indices.end() ? std::nullopt : std::optional(variant->second)});
  }
}

} // namespace

Cost& Cost::operator+=(const Cost& other) {
  count += other.count;
  amount += other.amount;
  seconds += other.seconds;
  timed += other.timed;
  unfinished += other.unfinished;
  repeats += other.repeats;
  return *this;
}

Costs& Costs::operator+=(const Costs& other) {
  for (std::size_t index = 0; index < all_.size(); ++index) all_[index] += other.all_[index];
  return *this;
}

Records read_records(const fs::path& folder, std::uint64_t start) {
  Records records;
  std::error_code error;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, error)) {
    ++records.processes;
    read_process(RecordFile(entry.path()), start, records);
  }
  std::ranges::sort(records.spans, {}, &SpanRecord::start);
  return records;
}

} // namespace cliffless::explain
