// Decides which performance problems to report, and describes each with a remedy.
#include "tools/explain/format.hpp"
#include "tools/explain/report.hpp"

#include <algorithm>

namespace cliffless::explain {
namespace {

using Kind = Obstacle::Kind;

constexpr double microsecond = 1e-6, millisecond = 1e-3;

/// A kernel that reaches this much of the bandwidth has little to gain.
constexpr double good_bandwidth_share = 0.7;
constexpr double min_share = 0.02, significant_seconds = 5 * millisecond;
constexpr double tiny_launch = 20 * microsecond;
constexpr std::uint64_t many_launches = 200, many_steps = 3;
constexpr double large_move_bytes = 64 * 1024;
/// NVIDIA's math library needs less than this for itself.
constexpr std::uint32_t min_spilled_bytes = 64;

std::string remedy_for_scalar(const std::string& reason) {
  const auto mentions = [&](const char* word) { return reason.find(word) != std::string::npos; };
  if (mentions("switched off")) return "";
  if (mentions("any range"))
    return "Launch it with fewer different ranges and strides, and leave specialize out of "
           "CLIFFLESS_DISABLE.";
  if (mentions("wait"))
    return "Replace the loop around the atomic operation by one fetch_add, fetch_min or fetch_max, "
           "or by a sycl::reduction.";
  if (mentions("private")) return "Shrink the private arrays, or work through them in pieces.";
  if (mentions("reductions"))
    return "Reduce at most 128 bytes in a kernel, or count in local memory with an nd_range.";
  if (mentions("too few"))
    return "Launch more work-items: turn the kernel's outer loop into the range, and give "
           "work-groups at least 32 work-items.";
  return "Move what causes this to a kernel of its own.";
}

Finding describe(const Obstacle& obstacle) {
  const std::string access = obstacle.writes ? "store" : "load";
  const std::string irregular = obstacle.writes ? "scatter" : "gather";
  const std::string apart = "neighbouring work-items " +
                            std::string(obstacle.writes ? "write " : "read ") +
                            bytes_text(double(obstacle.stride)) + " apart";
  const std::string bytes = bytes_text(double(obstacle.bytes));
  switch (obstacle.kind) {
  case Kind::unused_fields:
    return {"strided", "strided access",
            "the kernel uses " + number(obstacle.bytes) + " of every " + number(obstacle.stride) +
                " bytes, as in an array of structs, but memory moves in whole cache lines",
            "Give the fields that it uses arrays of their own (a struct of arrays)."};
  case Kind::transposed:
    return {"transposed", "transposed index order", apart,
            "Swap the indices, so that the last dimension of the range runs along memory: "
            "a[id[0] * width + id[1]]."};
  case Kind::crossed:
    return {"strided", "strided " + access,
            apart + ", and no index order suits all accesses, as some are transposed",
            "Go through square tiles in local memory, so that reads and writes both follow rows."};
  case Kind::own_rows:
    return {"strided", "strided " + access, apart + ", as each has a row or a record of its own",
            "Store the data so that neighbouring work-items use neighbouring elements "
            "(a[k * count + i]), or let a work-group share each row."};
  case Kind::strided:
    return {"strided", "strided " + access, apart + ", so each uses a cache line of its own",
            "Change the index or the layout, so that work-item i + 1 uses the element after "
            "that of work-item i."};
  case Kind::gather:
    return {
        "gather", irregular,
        "neighbouring work-items " + std::string(obstacle.writes ? "write" : "read") +
            " at unrelated indices" + (obstacle.bytes ? " in " + bytes : ""),
        "Sort the indices, or reorder the data once, so that neighbours use the same cache lines."};
  case Kind::clamp:
    return {"clamp", "clamped or wrapped index",
            "it hides that neighbouring work-items use neighbouring elements, so each " + access +
                " becomes a " + irregular + " or needs a test",
            "Pad the array, or give its borders a kernel of their own, so that the index is "
            "a plain sum."};
  case Kind::wrapping:
    return {"unproven-index", "unproven index",
            "it may overflow, or has a factor that changes, so each " + access + " becomes a " +
                irregular + " or needs a test",
            "Compute the index in std::size_t, with constant factors."};
  case Kind::scalar:
    return {"scalar", "the kernel stayed scalar",
            "work-items run one by one, without SIMD, as " + obstacle.reason,
            remedy_for_scalar(obstacle.reason)};
  case Kind::scalar_math:
    return {"scalar-math", "scalar math", "this function runs for one work-item at a time", ""};
  case Kind::narrow:
    return {"narrow", "narrow accesses",
            "each thread stayed scalar and moves only " + bytes + " at a time, as " +
                obstacle.reason,
            "Let each work-item move 16 aligned bytes, with sycl::vec."};
  case Kind::doubles:
    return {"double", "double arithmetic in a float kernel",
            "the data is float, but this is computed in double and rounded back",
            "Write constants as floats (0.5f), and make the variables and math functions float."};
  case Kind::contention:
    return {"atomic-contention", "atomic contention",
            "about " + number(obstacle.count) + " atomic updates in each launch meet in " + bytes,
            obstacle.bytes <= 16
                ? "Use a sycl::reduction, or combine within each work-group and "
                  "update once for the group."
                : "Count in local memory, and add each work-group's counts once. For "
                  "a few counters, use a sycl::reduction of a span."};
  case Kind::spills:
    return {"spills", "register spills",
            obstacle.count ? "about " + number(obstacle.count) +
                                 "% of the instructions save or restore a register"
                           : "each thread keeps " + bytes + " in memory, " + obstacle.reason,
            "Keep fewer values alive at once: split the kernel or its loop, unroll less, or "
            "shrink private arrays."};
  case Kind::pinned_shared:
    return {"shared-on-host", "shared memory is in the host's memory",
            "each launch moves " + bytes + " of malloc_shared memory over the bus",
            "Use malloc_device and copy explicitly, or remove the cause that the note names."};
  case Kind::host_memory:
    return {"host-memory", "the kernel uses host memory",
            "each launch moves " + bytes + " of malloc_host memory over the bus",
            "Use malloc_device or malloc_shared for data that kernels use more than once."};
  }
  return {};
}

/// The passes that remove an obstacle, where they can.
std::vector<std::string> passes_against(Kind kind) {
  switch (kind) {
  case Kind::unused_fields: return {"layout"};
  case Kind::own_rows: return {"layout", "tile"};
  case Kind::crossed: return {"tile"};
  case Kind::transposed: return {"axes"};
  case Kind::clamp: return {"split"};
  case Kind::wrapping: return {"narrow", "specialize", "split"};
  case Kind::scalar:
  case Kind::narrow: return {"widen"};
  case Kind::scalar_math: return {"math"};
  default: return {};
  }
}

bool recurs(const Cost& copies) {
  return copies.repeats >= many_steps &&
         double(copies.amount) >= large_move_bytes * double(copies.repeats);
}

class FindingCollector {
public:
  FindingCollector(const Report& report, const KernelReport& kernel)
      : report_(report), kernel_(kernel), device_(report.devices[kernel.device]),
        all_seconds_(report.costs[Activity::kernel].seconds) {}

  std::vector<Finding> findings() {
    check_shared_ping_pong();
    if (!check_host_accessors()) check_repeated_copies(Activity::buffer_in, Activity::buffer_out);
    check_repeated_copies(Activity::copy_in, Activity::copy_out);
    // What a tiny kernel does inside does not matter.
    if (!check_tiny_launches() && is_significant(report_, kernel_) && !check_work_item_count() &&
        kernel_.survey) {
      for (const Obstacle& obstacle : kernel_.survey->obstacles) add_obstacle(obstacle);
      check_gpu_spills();
    }
    std::ranges::move(minor_, std::back_inserter(found_));
    return std::move(found_);
  }

private:
  void add(Finding finding) {
    if (finding.lines.empty()) finding.lines.push_back({kernel_.main.place, ""});
    (finding.is_minor ? minor_ : found_).push_back(std::move(finding));
  }

  /// The kernel's own line, and its busiest.
  std::vector<SourceLine> kernel_lines() const {
    std::pair<double, std::string> busiest{0, kernel_.main.place};
    for (const auto& [line, share] : kernel_.survey->line_shares)
      busiest = std::max(busiest, {share, line});
    if (busiest.second == kernel_.main.place) return {};
    return {{kernel_.main.place, ""}, {busiest.second, ""}};
  }

  void add_obstacle(const Obstacle& obstacle) {
    Finding finding = describe(obstacle);
    finding.lines = obstacle.lines.empty() ? kernel_lines() : obstacle.lines;
    std::vector<std::string> passes = passes_against(obstacle.kind);
    std::erase_if(passes, [&](const std::string& pass) {
      return std::ranges::count(kernel_.survey->disabled_passes, pass) == 0;
    });
    if (!passes.empty()) {
      if (passes.back() == "axes" || passes.back() == "tile")
        passes.emplace_back("shape"); // That name covers it too.
      if (!finding.remedy.empty())
        finding.remedy = " Or " + std::string(1, char(std::tolower(finding.remedy[0]))) +
                         finding.remedy.substr(1);
      finding.remedy = "Take " + listed(passes) + " out of CLIFFLESS_DISABLE." + finding.remedy;
    }
    // From the cache, a kernel can beat the memory and still be slow.
    const bool is_at_the_limit =
        kernel_.bandwidth_share >= good_bandwidth_share && !kernel_.fits_in_cache;
    const bool is_fast = is_at_the_limit || kernel_.bandwidth_share >= 1;
    if (is_fast && passes.empty() &&
        (obstacle.kind == Kind::own_rows || obstacle.kind == Kind::spills ||
         obstacle.kind == Kind::narrow))
      return;
    finding.is_minor = (is_at_the_limit && obstacle.kind != Kind::unused_fields) ||
                       report_.share_of(kernel_) < min_share ||
                       kernel_.main.seconds_each < tiny_launch / 2;
    add(std::move(finding));
  }

  void check_gpu_spills() {
    const VariantRecord& variant = kernel_.main;
    if (variant.stack_bytes < min_spilled_bytes) return;
    const bool has_arrays = 2 * kernel_.survey->private_bytes > variant.stack_bytes;
    add_obstacle({.kind = Kind::spills,
                  .bytes = variant.stack_bytes,
                  .reason = has_arrays
                                ? "as registers cannot hold a private array whose index varies"
                                : "beside its " + number(variant.registers) + " registers"});
  }

  /// This and the next return whether they added a finding.
  bool check_work_item_count() {
    // A GPU needs some warps on every multiprocessor.
    const double enough = double(device_.compute_units) * (device_.is_gpu ? 32 : 1);
    const VariantRecord& variant = kernel_.main;
    if (variant.items_each >= std::max(enough, 2.0) || variant.seconds_each < 10 * tiny_launch)
      return false;
    add({"few-work-items", "too few work-items",
         "a launch of " + counted(std::uint64_t(variant.items_each), "work-item") + " takes " +
             time_text(variant.seconds_each) + ", stays scalar and leaves most of the device idle",
         "Turn the kernel's loop into the range of a parallel_for, with a sycl::reduction if it "
         "combines values."});
    return true;
  }

  bool check_tiny_launches() {
    const double each = kernel_.main.seconds_each;
    // The wait costs the host some microseconds, however short the kernel is.
    if (kernel_.awaited < many_launches || each > tiny_launch ||
        double(kernel_.awaited) * std::max(each, 5 * microsecond) < min_share * all_seconds_)
      return false;
    add({"tiny-launches", "many tiny awaited launches",
         "the host waited after " + number(kernel_.awaited) + " launches of " + time_text(each) +
             " each, so the time goes into launching and waiting",
         "Batch the work into fewer, larger launches, or submit to an in-order queue and wait once "
         "at the end."});
    return true;
  }

  /// Returns whether its findings account for most of the copies of buffers.
  bool check_host_accessors() {
    const Cost &in = kernel_.costs[Activity::buffer_in], &out = kernel_.costs[Activity::buffer_out];
    if (!recurs(out)) return false;
    const auto seconds_for = [](const Cost& copies, double bytes) {
      return copies.seconds * std::min(bytes / double(copies.amount), 1.0);
    };
    double explained = 0;
    for (const auto& [place, writes, count, all_bytes] : kernel_.host_accessors) {
      const auto bytes = double(all_bytes);
      const bool goes_back = writes && 2 * in.amount > all_bytes;
      const double seconds = seconds_for(out, bytes) + (goes_back ? seconds_for(in, bytes) : 0);
      if (count < many_steps || bytes < large_move_bytes * double(count) ||
          seconds < 0.1 * all_seconds_)
        continue;
      explained += seconds;
      add({"host-accessor",
           "a host accessor moves its whole buffer at each step",
           "after " + number(count) + " launches of this kernel it moved " +
               bytes_text(bytes / double(count)) + " to the host" + (goes_back ? " and back" : "") +
               ", which took " + time_text(seconds / double(count)) + " each time and " +
               time_text(seconds) + " in all",
           std::string(goes_back ? "Make it read_only if it does not write. " : "") +
               "A range does not narrow what it moves. Fetch a few elements with handler::copy "
               "from an accessor with a range, or use a sub-buffer.",
           {{place, ""}}});
    }
    return 2 * explained > out.seconds + (recurs(in) ? in.seconds : 0);
  }

  void check_repeated_copies(Activity inward, Activity outward) {
    const Cost &in = kernel_.costs[inward], &out = kernel_.costs[outward];
    const Cost moved = (recurs(in) ? in : Cost{}) + (recurs(out) ? out : Cost{});
    if (moved.count == 0 || moved.seconds < 0.1 * all_seconds_) return;
    const std::string way = !recurs(out)  ? "to the device"
                            : !recurs(in) ? "to the host"
                                          : "to the device and back";
    const std::string detail = "around this kernel, the same data went " + way +
                               " again and again: " + counted(moved.count, "copy", "copies") +
                               " of " + bytes_text(double(moved.amount)) + " in all took " +
                               time_text(moved.seconds);
    if (inward == Activity::buffer_in)
      add({"buffer-copies", "a buffer is copied at each step", detail,
           "Create the buffer once, outside the loop, and make a host accessor only when the host "
           "needs the data, with read_only if it does not write."});
    else
      add({"repeated-copies", "an array is copied at each step", detail,
           "Keep it on the device between steps, and copy only what has changed or what the host "
           "needs."});
  }

  void check_shared_ping_pong() {
    const Cost &faults = kernel_.costs[Activity::shared_fault],
               &uploads = kernel_.costs[Activity::shared_upload];
    const Cost moved = faults + uploads;
    const std::uint64_t trips = std::max(faults.repeats, uploads.repeats);
    // A host that only probes a few values has no better way.
    const bool is_bulk = double(moved.amount) >= large_move_bytes * double(trips);
    if (trips < many_steps || moved.seconds < (is_bulk ? 0.1 : 1) * all_seconds_) return;
    add({"shared-ping-pong", "shared memory goes back and forth",
         "the host touched it again after " + number(trips) +
             " launches of this kernel: " + counted(faults.count, "page fault") + " and " +
             bytes_text(double(moved.amount)) + " of transfers took " + time_text(moved.seconds),
         "Move the host's work on it into a kernel, or let the host touch it only after the last "
         "step."});
  }

  const Report& report_;
  const KernelReport& kernel_;
  const DeviceReport& device_;
  const double all_seconds_;
  std::vector<Finding> found_, minor_;
};

} // namespace

bool is_significant(const Report& report, const KernelReport& kernel) {
  return report.share_of(kernel) >= min_share || kernel.launches().seconds >= significant_seconds;
}

std::vector<Finding> collect_findings(const Report& report, const KernelReport& kernel) {
  return FindingCollector(report, kernel).findings();
}

} // namespace cliffless::explain
