#include "record/recorder.hpp"

#include "os/lifecycle.hpp"
#include "os/lock_order.hpp"
#include "os/process.hpp"
#include "os/threads.hpp"
#include "support/clock.hpp"

#include <bit>
#include <cstdlib>
#include <map>

namespace cliffless::record {
namespace {

constexpr auto relaxed = std::memory_order_relaxed;
constexpr unsigned most_remarks = 48, most_host_accessors = 16;

struct TimingCost {
  std::uint64_t nanoseconds;  ///< What timing adds to a command.
  std::uint64_t always_timed; ///< How many of each bin are timed all the same.
};

/// A GPU has to record two events.
constexpr TimingCost cost_on_cpu{200, 1000}, cost_on_gpu{8000, 8};
/// Timing may take one part in so many of the commands' time.
constexpr std::uint64_t overhead_divisor = 50;
constexpr std::uint64_t max_sampling_interval = 512;

constinit std::atomic<Variant*> latest_submitted = nullptr, not_yet_awaited = nullptr;
constinit thread_local std::uint64_t own_waits = 0;

using Hash = std::array<std::uint64_t, 2>;

/// The kernels that the runtime has made, each with the program's that it replaces, or else itself.
struct GeneratedKernels {
  os::LeafMutex mutex;
  std::map<Hash, std::pair<Hash, Role>> originals;
};

GeneratedKernels& generated_kernels() { return os::immortal<GeneratedKernels>(); }

/// Scatters the bits, so that a choice by it falls in step with no pattern of the program.
std::uint64_t mix_bits(std::uint64_t value) {
  value *= 0x9e3779b97f4a7c15;
  return ((value ^ (value >> 32)) * 0x9e3779b97f4a7c15) >> 32;
}

ActivityStats& stats_of(Variant* variant, Activity activity) {
  VariantStats& stats = variant ? variant->stats : header().before_any_kernel;
  return stats.activities[static_cast<std::size_t>(activity)];
}

std::size_t size_class(std::uint64_t amount) {
  return std::min<std::size_t>(std::bit_width(amount) / 3, size_classes - 1);
}

/// Counts one more, and returns how many came before.
std::uint64_t add_to(Bin& bin, std::uint64_t amount) {
  bin.amount.fetch_add(amount, relaxed);
  return bin.count.fetch_add(1, relaxed);
}

bool is_worth_timing(const Bin& bin, std::uint64_t number, TimingCost cost) {
  static const bool times_all = secure_getenv(time_all_variable) != nullptr;
  if (number < cost.always_timed || times_all) return true;
  const std::uint64_t draw = mix_bits(number) % max_sampling_interval;
  const std::uint64_t timed = bin.timed.load(relaxed);
  // Until some have finished, they may be long ones.
  if (timed < 2) return bin.sampled.load(relaxed) < max_sampling_interval || draw == 0;
  const std::uint64_t others = bin.nanoseconds.load(relaxed) - bin.longest.load(relaxed);
  return draw * overhead_divisor * cost.nanoseconds * (timed - 1) <= others * max_sampling_interval;
}

void note_address(Variant* variant, Activity activity, std::uintptr_t address) {
  if (!variant || address == 0) return;
  ActivityStats& stats = stats_of(variant, activity);
  if (stats.addresses[mix_bits(address) % stats.addresses.size()].exchange(address) != address)
    return;
  std::uint64_t launches = 0;
  for (const Bin& bin : stats_of(variant, Activity::kernel).bins) launches += bin.count;
  if (stats.launches_at_last_visit.exchange(launches) != launches) ++stats.repeats;
}

Timeline* timeline() {
  static Timeline* const instance = [] {
    Offset known = header().timeline;
    if (!known) header().timeline.compare_exchange_strong(known, append(sizeof(Timeline)).offset);
    return at<Timeline>(header().timeline);
  }();
  return instance;
}

/// A system call would double the cost of a span.
std::uint32_t cached_process_id() {
  static std::uint32_t id = [] {
    static constexpr os::ForkHandlers on_fork{.in_child = [] { id = os::process_id(); }};
    os::at_fork(os::ForkPhase::recorder, on_fork);
    return os::process_id();
  }();
  return id;
}

void add_time(Bin& bin, Span span) {
  const std::uint64_t nanoseconds = span.end - span.start;
  bin.nanoseconds.fetch_add(nanoseconds, relaxed);
  bin.timed.fetch_add(1, relaxed);
  if (nanoseconds > bin.longest.load(relaxed)) bin.longest.store(nanoseconds, relaxed);

  Timeline* spans = timeline();
  if (!spans) return;
  const std::uint64_t half = spans->size() / 2, index = header().span_count.fetch_add(1, relaxed);
  span.process = cached_process_id();
  (*spans)[index < half ? index : half + index % half] = span;
}

} // namespace

void remark(std::string_view text) {
  if (!is_on()) return;
  static constinit os::LeafMutex mutex;
  const std::lock_guard lock(mutex);
  unsigned count = 0;
  for (auto* known = at<Remark>(header().remarks); known; known = at<Remark>(known->next))
    if (std::ranges::equal(at<char>(known->text), text) || ++count == most_remarks) return;
  auto* added = at<Remark>(append(sizeof(Remark)).offset);
  if (!added) return;
  added->text = append(text);
  publish(*added, header().remarks);
}

Scope::Scope(Activity activity, std::uint64_t bytes, std::uintptr_t address)
    : activity_(activity), bytes_(bytes), address_(address) {
  if (is_on()) start_ = now_ns();
}

Scope::~Scope() {
  if (!is_on()) return;
  Variant* variant = latest_submitted.load(relaxed);
  Bin& bin = stats_of(variant, activity_).bins[size_class(bytes_)];
  add_to(bin, bytes_);
  ++bin.sampled;
  note_address(variant, activity_, address_);
  add_time(bin, {start_, now_ns(), bytes_, 0, static_cast<std::uint32_t>(os::thread_id()),
                 offset_of(variant), activity_, /*is_on_host=*/true});
}

/// A stream lets go of a timing once it has filled it in, and before it lets anybody know that the
/// command is done. So the times are there when the last owner goes.
struct Command::Measurement {
  Measurement(Bin& bin, const Span& span) : bin(bin), span(span) {}
  Measurement(const Measurement&) = delete;
  ~Measurement() {
    for (unsigned index : {0, 1})
      if (profiles[index]) *profiles[index] = parts[index];
    span.start = parts[0].start;
    span.end = std::max(parts[0].end, parts[1].end);
    if (span.end != 0) add_time(bin, span);
  }

  Bin& bin;
  Span span;
  std::array<Timing, 2> parts;
  std::array<std::shared_ptr<Timing>, 2> profiles;
};

Command::Command(Activity activity, const Device& device, const Stream& stream, std::uint64_t bytes,
                 const void* address) {
  if (!is_on()) return;
  Variant* variant = latest_submitted.load(relaxed);
  note_address(variant, activity, reinterpret_cast<std::uintptr_t>(address));
  count(variant, activity, device.properties().is_gpu, stream, bytes);
}

Command::Command(Variant& variant, const Stream& stream, std::uint64_t items) {
  header().latest_launched.store(offset_of(&variant), relaxed);
  count(&variant, Activity::kernel, variant.is_gpu, stream, items);
}

void Command::count(Variant* variant, Activity activity, bool on_gpu, const Stream& stream,
                    std::uint64_t amount) {
  Bin& bin = stats_of(variant, activity).bins[size_class(amount)];
  if (!is_worth_timing(bin, add_to(bin, amount), on_gpu ? cost_on_gpu : cost_on_cpu)) return;
  bin.sampled.fetch_add(1, relaxed);
  const std::uint32_t track = mix_bits(reinterpret_cast<std::uintptr_t>(&stream));
  measurement_ = std::make_shared<Measurement>(
      bin, Span{0, 0, amount, 0, track, offset_of(variant), activity, /*is_on_host=*/false});
}

std::shared_ptr<Timing> Command::part(unsigned index, std::shared_ptr<Timing> profile) const {
  measurement_->profiles[index] = std::move(profile);
  return {measurement_, &measurement_->parts[index]};
}

void note_generated_kernel(const KernelImage& generated, const KernelImage* original, Role role) {
  if (!is_on()) return;
  const std::lock_guard lock(generated_kernels().mutex);
  auto& originals = generated_kernels().originals;
  const Hash replaced = std::to_array((original ? *original : generated).hash);
  const auto earlier = originals.find(replaced);
  originals[std::to_array(generated.hash)] = {
      earlier == originals.end() ? replaced : earlier->second.first, role};
}

Variant* add_variant(const KernelImage& image, const Device& device, const Executable& executable,
                     std::string_view encoded_inputs) {
  auto* variant = at<Variant>(append(sizeof(Variant)).offset);
  if (!variant) return nullptr;
  variant->hash = std::to_array(image.hash);
  {
    const std::lock_guard lock(generated_kernels().mutex);
    if (const auto generated = generated_kernels().originals.find(variant->hash);
        generated != generated_kernels().originals.end())
      std::tie(variant->hash, variant->role) = generated->second;
  }
  variant->title = append(image.title);
  variant->place = append(image.name);
  std::string sources = image.sources;
  for (const KernelImage* import : std::span(image.imports, image.import_count))
    sources.append("\n").append(import->sources);
  variant->sources = append(sources);
  variant->encoded_inputs = append(encoded_inputs);
  const Executable::Resources resources = executable.resources();
  variant->registers = resources.registers;
  variant->stack_bytes = resources.stack_bytes;
  variant->device_name = append(device.properties().name);
  variant->is_gpu = device.properties().is_gpu;
  variant->compute_units = device.properties().compute_units;
  variant->cache_bytes = device.target().cache_bytes;
  publish(*variant, header().variants);
  // Now, rather than between the program's first launches.
  timeline();
  return variant;
}

void note_new_form(Variant& variant, std::string_view encoded_inputs) {
  if (const Extent kept = append(encoded_inputs); kept.offset != 0) variant.encoded_inputs = kept;
}

void note_submission(Variant* variant) {
  if (variant && variant->role == Role::internal) return;
  latest_submitted.store(variant, relaxed);
  not_yet_awaited.store(variant, relaxed);
}

void note_host_accessor(std::string_view file, unsigned line, bool writes, std::uint64_t bytes) {
  Variant* variant = latest_submitted.load(relaxed);
  if (!variant) return;
  const std::string place =
      std::string(file.substr(file.rfind('/') + 1)) + ":" + std::to_string(line);
  static constinit os::LeafMutex mutex;
  const std::lock_guard lock(mutex);
  auto* entry = at<HostAccessor>(variant->host_accessors);
  for (unsigned count = 1; entry && !std::ranges::equal(at<char>(entry->place), place); ++count) {
    if (count == most_host_accessors) return;
    entry = at<HostAccessor>(entry->next);
  }
  if (!entry) {
    entry = at<HostAccessor>(append(sizeof(HostAccessor)).offset);
    if (!entry) return;
    entry->place = append(place);
    publish(*entry, variant->host_accessors);
  }
  entry->writes |= writes;
  ++entry->count;
  entry->bytes += bytes;
}

void note_unfused(Variant& variant, std::string_view reason) {
  if (!variant.has_unfused.exchange(true)) variant.unfused = append(reason);
}

std::uint64_t waits_of_this_thread() { return own_waits; }

void note_wait() {
  ++own_waits;
  Variant* variant = not_yet_awaited.load(relaxed);
  if (!variant) return;
  not_yet_awaited.store(nullptr, relaxed);
  variant->stats.awaited.fetch_add(1, relaxed);
}

bool wants_sample(const Variant& variant, std::uint64_t items) {
  const std::uint64_t sampled = variant.sampled_items.load(relaxed);
  if (items != sampled) return items > sampled;
  // Its memory may have moved since.
  const ActivityStats& launches =
      variant.stats.activities[static_cast<std::size_t>(Activity::kernel)];
  return std::has_single_bit(launches.bins[size_class(items)].count.load(relaxed));
}

void keep_sample(Variant& variant, std::span<const std::byte> closure, const Geometry& geometry,
                 std::span<const Array> arrays) {
  if (variant.is_being_sampled.exchange(true)) return;
  const auto keep = []<typename T>(Extent& extent, std::span<const T> values) {
    if (extent.bytes == 0) extent = append(values.size_bytes());
    if (extent.bytes == values.size_bytes()) std::ranges::copy(values, at<T>(extent.offset));
  };
  keep(variant.closure, closure);
  keep(variant.arrays, arrays);
  variant.geometry = geometry;
  const auto& [x, y, z] = geometry.global;
  variant.sampled_items = x * y * z;
  variant.is_being_sampled = false;
}

} // namespace cliffless::record
