// A launch is exchanged, as it enters its stream, for one whose closure also holds the values that
// the kernel would load from objects:
//
//   [world] { world->bodies[i].age += 1; }     =>     [world, bodies] { bodies[i].age += 1; }
//
// The two do the same if the bytes that were read for those values keep their contents until the
// kernel has loaded them. In a program without data races, only these can change them:
//
// 1. What happens before the submission, or before a dependency ends on the host. That is over.
// 2. A command that is in a stream. Each has left its footprint there, and the bytes are read only
//    once all that may write to them are done. A kernel that keeps its loads counts as writing
//    everything. Native work has no footprint, so all this ends once a stream is handed out.
// 3. The host or a later command, which then releases a flag to this kernel or to an earlier one.
//    So this kernel may acquire only after those loads, and none that is unfinished may do so.
// 4. The kernel itself. Up to its first store to those bytes it does what the new form does, whose
//    addresses show that it has no such store. Reductions store after all work-items.
//
// A load that the kernel never executes is harmless too: only USM is read, and what would be loaded
// through a null pointer is zero. Nothing is kept from one launch to the next.
//
// Pointers that alias need no care here. The new form gets its facts as any other launch does.
#include "memory/objects/objects.hpp"

#include "compiler/interface/objects.hpp"
#include "compiler/interface/records.hpp"
#include "devices/common.hpp"
#include "jit/derived_image.hpp"
#include "jit/encoding.hpp"
#include "jit/once_map.hpp"
#include "jit/pointees.hpp"
#include "memory/allocations.hpp"
#include "memory/columns/process_state.hpp"
#include "memory/columns/store_table.hpp"
#include "memory/objects/object_reader.hpp"
#include "memory/shared/shared_memory.hpp"
#include "os/lifecycle.hpp"
#include "record/recorder.hpp"
#include "record/remarks.hpp"
#include "support/settings.hpp"

#include <llvm/ADT/STLExtras.h>

namespace cliffless::objects {
namespace {

/// This many work-items take a GPU a few times as long as a download of some bytes. Those with
/// loops, or with records, count for more.
constexpr std::uint64_t least_large_launch = 1 << 23, loop_factor = 16, record_factor = 8;
/// A smaller launch ends sooner than its objects could be read.
constexpr std::uint64_t least_items = 4096;
/// Long enough for a small copy or a single task that is next in its stream.
constexpr std::uint64_t brief_wait_ns = 100'000;
/// A launch that keeps its loads holds up the next in turn. So after this many in a row, one waits.
constexpr unsigned most_launches_without_waiting = 4;

/// Of one kernel on one device.
struct History {
  std::atomic<bool> has_run = false;
  std::atomic<unsigned> launches_behind_writers = 0; ///< In a row.
};

History& history_of(Launch& launch, const Device& device) {
  using Key = std::pair<const Signature*, const Device*>;
  return os::immortal<OnceMap<Key, History>>().lock({&signature_of(*launch.image), &device}).first;
}

struct AcquiringKernels {
  bool are_done() {
    if (!has_any) return true;
    std::unique_lock lock(mutex);
    const columns::PendingCommands copy = pending;
    lock.unlock();
    return copy.are_done_outside(nullptr);
  }

  std::atomic<bool> has_any = false;
  os::LeafMutex mutex;
  columns::PendingCommands pending;
};

constinit std::atomic<bool> is_in_use = false, has_foreign_work = false;

KernelImage& image_of(Launch& launch, Captured captured) {
  const std::uint32_t closure_size = launch.closure.span().size();
  KernelImage& derived =
      derived_image(*launch.image, Derivation::objects, encode(closure_size, captured), [&] {
        return with_object_values(prepared_kernel_of(*launch.image), closure_size, captured);
      });
  record::note_generated_kernel(derived, launch.image, record::Role::as_written);
  return derived;
}

/// Whether a kernel that keeps its loads may move memory that it does not use.
bool may_move_other_memory() {
  return columns::has_stores() || columns::is_eager() || shared::is_active();
}

/// Whether to keep its loads would cost the launch more than some microseconds.
bool has_much_to_gain(Launch& launch) {
  if (may_move_other_memory()) return true;
  const auto& [x, y, z] = launch.geometry.global;
  const std::uint64_t work =
      saturating_product({x, y, z, signature_of(*launch.image).reach.has_loops ? loop_factor : 1});
  return work >= least_large_launch ||
         (work * record_factor >= least_large_launch &&
          signature_of(image_of(launch, Captured::pointers)).reach.may_stride);
}

/// Makes the new form of one launch.
class Capturer {
public:
  Capturer(Launch& launch, ObjectReader& reader)
      : launch_(launch), reader_(reader), values_(signature_of(*launch.image).objects) {
    const std::span<const std::byte> own = launch.closure.span();
    closure_.assign(own.begin(), own.end());
    closure_.resize(first_added_pointer(own.size()));
  }

  /// Nothing, and an `obstacle`, if the kernel must keep its loads.
  std::optional<Launch> run(std::uint64_t wait_for_pointers_ns,
                            std::uint64_t wait_for_integers_ns) {
    if (has_foreign_work) return refuse("native code may be writing to its objects");
    if (!os::immortal<AcquiringKernels>().are_done())
      return refuse("an unfinished kernel may let the host change its objects");
    if (!append(values_.pointers, wait_for_pointers_ns)) return refuse(reader_.obstacle());
    const std::size_t closure_size = closure_.size(), read_count = reader_.bytes_read().size();
    if (!values_.integers.values.empty() && append(values_.integers, wait_for_integers_ns))
      if (auto form = make(Captured::pointers_and_integers, closure_, reader_.bytes_read()))
        return form;
    return make(Captured::pointers, std::span(closure_).first(closure_size),
                reader_.bytes_read().first(read_count));
  }

  const char* obstacle = nullptr;

private:
  std::nullopt_t refuse(const char* reason) {
    obstacle = reason;
    return std::nullopt;
  }

  bool append(const UniformValues& uniform, std::uint64_t wait_ns) {
    bool has_all = true;
    const auto load = [&](Address, Address address, unsigned bytes) {
      const std::optional<std::uint64_t> value =
          has_all ? reader_.read(AddressRange{address, address + bytes}, wait_ns) : std::nullopt;
      has_all = value.has_value();
      return value;
    };
    llvm::SmallVector<std::int64_t, 64> results(uniform.formulas.size());
    evaluate_samples(uniform.formulas, {launch_.closure.span(), launch_.geometry}, load, results);
    for (const Formula::Index value : uniform.values)
      llvm::append_range(closure_, std::as_bytes(std::span(&results[value], 1)));
    return has_all;
  }

  std::optional<Launch> make(Captured captured, std::span<const std::byte> closure,
                             std::span<const AddressRange> read) {
    KernelImage& image = image_of(launch_, captured);
    const Signature& signature = signature_of(image);
    if (signature.reach.is_unbounded) return refuse("a reduction loads pointers too");
    const auto was_read = [&](AddressRange bytes) {
      return std::ranges::any_of(read, [&](AddressRange part) { return part.overlaps(bytes); });
    };
    Pointees pointees(signature.addresses, closure, launch_.geometry, allocations());
    for (const Reach::Pointer& pointer : signature.reach.pointers) {
      if (!pointer.written || pointer.in_reduction) continue;
      const std::optional<AllocationExtent> pointee = pointees.of(pointer.offset);
      if ((!pointee || was_read({pointee->start, pointee->start + pointee->bytes})) &&
          was_read(pointees.bytes_through(pointer.offset)))
        return refuse("it may change them itself");
    }
    return Launch(image, closure.data(), closure.size(), launch_.geometry);
  }

  Launch& launch_;
  ObjectReader& reader_;
  const ObjectValues& values_;
  llvm::SmallVector<std::byte, 256> closure_;
};

} // namespace

bool may_capture(Launch& launch) {
  const Signature& signature = signature_of(*launch.image);
  if (signature.objects.pointers.values.empty()) return false;
  static const bool is_enabled =
      !settings().debug && !PassSet::parse(settings().disabled_passes).contains(Pass::specialize);
  if (!is_enabled) return false;
  // After the first that gains, tiny launches follow suit, or they would hold it up.
  if (!is_in_use && (items_of(launch.geometry) >= least_items || signature.reach.has_loops ||
                     may_move_other_memory()))
    is_in_use = true;
  return is_in_use;
}

FutureExecutable prepare(Launch& launch, Device& device) {
  if (history_of(launch, device).has_run &&
      !may_be_refused(device, signature_of(*launch.image), launch.geometry))
    return {};
  ObjectReader reader(device, has_much_to_gain(launch));
  std::optional<Launch> form = Capturer(launch, reader).run(brief_wait_ns, 0);
  Launch& likely = form ? *form : launch;
  return start_executable_for(device, *likely.image, likely.closure.span(), likely.geometry,
                              allocations());
}

void capture(Launch& launch, Device& device) {
  History& history = history_of(launch, device);
  const bool gains_much = has_much_to_gain(launch);
  // The form decides the order of a reduction, which must not depend on timing.
  const bool reduces = std::ranges::any_of(signature_of(*launch.image).reach.pointers,
                                           &Reach::Pointer::in_reduction);
  const bool is_overdue = history.launches_behind_writers >= most_launches_without_waiting;
  const std::uint64_t wait_ns = reduces || (gains_much && is_overdue) ? ObjectReader::for_ever
                                : gains_much                          ? brief_wait_ns
                                                                      : 0;
  ObjectReader reader(device, gains_much);
  Capturer capturer(launch, reader);
  std::optional<Launch> form = capturer.run(wait_ns, reduces ? wait_ns : 0);
  if (!reader.has_met_writers())
    history.launches_behind_writers = 0;
  else if (!is_overdue)
    ++history.launches_behind_writers;

  if (form)
    launch = std::move(*form);
  else if (Remarks::have_readers())
    columns::remark(std::string("kernel ") + launch.image->name +
                    " loads its pointers itself: " + capturer.obstacle);
  launch.executable =
      &executable_for(device, *launch.image, launch.closure.span(), launch.geometry, allocations());
  history.has_run = true;
}

void note_launch(const Launch& launch, PooledStream& stream, Ticket ticket) {
  if (!signature_of(*launch.image).reach.may_acquire) return;
  auto& kernels = os::immortal<AcquiringKernels>();
  const std::lock_guard lock(kernels.mutex);
  kernels.pending.add(stream, ticket);
  kernels.has_any = true;
}

Precision footprint_precision() {
  return is_in_use.load(std::memory_order_relaxed) ? Precision::bytes : Precision::allocations;
}

void note_foreign_work() { has_foreign_work = true; }

} // namespace cliffless::objects
