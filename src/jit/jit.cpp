#include "jit/jit.hpp"

#include "jit/compiler.hpp"
#include "jit/derived_image.hpp"
#include "jit/once_map.hpp"
#include "jit/recent_launch.hpp"
#include "jit/variants.hpp"
#include "record/recorder.hpp"

namespace cliffless {
namespace {

/// What all the launches of one table of variants share. Kernels with equal code are one kernel
/// here, and may still differ in the last two.
struct TableKey {
  const Device* device;
  std::size_t closure_size;
  bool has_nd_range;

  bool operator==(const TableKey&) const = default;
};

/// A kernel that has been launched. It is never destroyed.
class LaunchedKernel {
public:
  LaunchedKernel(const CachingCompiler& compiler, const KernelImage& image)
      : compiler_(compiler), source_(compiler.prepare(image)) {}

  const PreparedKernel& prepared() const { return source_.prepared; }

  const Executable& executable_for(Device& device, const KernelImage& image,
                                   std::span<const std::byte> closure, const Geometry& geometry,
                                   const AllocationFinder& allocations) {
    static constinit thread_local std::array<RecentLaunch, 8> recent_launches;
    RecentLaunch& recent = recent_launches[image.hash[0] % recent_launches.size()];
    const RecentLaunch::Key identity{this, &device, allocations.generation(), closure.size()};
    if (const Executable* known = recent.executable_for(identity, closure.data(), geometry))
      return *known;

    const LaunchFacts launch(source_.prepared.signature, closure, geometry, allocations);
    VariantTable& table = table_for({&device, closure.size(), has_nd_range(geometry)});
    const auto build = [&](const Facts& facts) -> VariantTable::Code {
      const CompiledKernel compiled = compiler_.compile(source_, facts, device);
      std::unique_ptr<Executable> executable = device.load(compiled, source_.readable_name);
      if (record::is_on())
        executable->recorded = record::add_variant(
            image, device, *executable, compiler_.encoded_inputs(source_, facts, device));
      return {std::move(executable), compiled.plan.item_cost};
    };
    const auto [executable, fit] = table.select(launch, build);
    // A launch that fits loosely is counted, as it may earn a variant of its own.
    if (fit == Fit::exact && launch.is_repeatable())
      recent.remember(identity, closure.data(), geometry, executable);
    return executable;
  }

private:
  struct Entry {
    TableKey key;
    VariantTable table;
    Entry* next;
  };

  VariantTable* find_table(const TableKey& key) const {
    for (Entry* entry = entries_.load(std::memory_order_acquire); entry; entry = entry->next)
      if (entry->key == key) return &entry->table;
    return nullptr;
  }

  VariantTable& table_for(const TableKey& key) {
    if (VariantTable* table = find_table(key)) return *table;
    const std::lock_guard lock(mutex_);
    if (VariantTable* table = find_table(key)) return *table;
    auto* entry = new Entry{key, VariantTable(policy_for(*key.device)), entries_};
    entries_.store(entry, std::memory_order_release);
    return entry->table;
  }

  VariantTable::Policy policy_for(const Device& device) const {
    // What a core or a multiprocessor gets through in some tens of milliseconds.
    const std::uint64_t unit_work =
        device.target().model == TargetDescription::Model::simt ? 2e9 : 1e9;
    return {.specialize = !compiler_.disabled_passes().contains(Pass::specialize),
            .compilation_work = unit_work * device.properties().compute_units};
  }

  const CachingCompiler& compiler_;
  const KernelSource source_;
  os::Mutex<os::Rank::compilation> mutex_;
  std::atomic<Entry*> entries_ = nullptr;
};

/// Images with the same code share one.
LaunchedKernel& find_or_prepare(const KernelImage& image) {
  static const auto& compiler = *new CachingCompiler(settings());
  static auto& kernels = *new OnceMap<std::array<std::uint64_t, 2>, std::optional<LaunchedKernel>>;
  const auto [kernel, lock] = kernels.lock(std::to_array(image.hash));
  return kernel ? *kernel : kernel.emplace(compiler, image);
}

LaunchedKernel& kernel_of(KernelImage& image) {
  const std::atomic_ref slot(image.runtime_slot);
  if (void* known = slot.load(std::memory_order_acquire))
    return *static_cast<LaunchedKernel*>(known);
  LaunchedKernel& kernel = find_or_prepare(image.import_count > 0 ? linked_image(image) : image);
  slot.store(&kernel, std::memory_order_release);
  return kernel;
}

} // namespace

const Executable& executable_for(Device& device, KernelImage& image,
                                 std::span<const std::byte> closure, const Geometry& geometry,
                                 const AllocationFinder& allocations) {
  const Executable& executable =
      kernel_of(image).executable_for(device, image, closure, geometry, allocations);
  if (record::is_on()) record::note_submission(executable.recorded);
  return executable;
}

const PreparedKernel& prepared_kernel_of(KernelImage& image) { return kernel_of(image).prepared(); }

const Signature& signature_of(KernelImage& image) { return prepared_kernel_of(image).signature; }

} // namespace cliffless
