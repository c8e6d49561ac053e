#include "jit/jit.hpp"

#include "jit/compiler.hpp"
#include "jit/derived_image.hpp"
#include "jit/form_builder.hpp"
#include "jit/once_map.hpp"
#include "jit/recent_launch.hpp"
#include "jit/variants.hpp"
#include "os/libraries.hpp"
#include "record/recorder.hpp"

namespace cliffless {
namespace {

enum class Waiting : bool { only_if_needed, always };

/// Far below what any device offers a work-item, or a work-group of its local memory.
constexpr std::uint64_t modest_fixed_bytes = 8 * kibibyte;

/// What all the launches of one table of variants share. Kernels with equal code are one kernel
/// here, and may still differ in the last two.
struct TableKey {
  const Device* device;
  std::size_t closure_size;
  bool has_nd_range;

  bool operator==(const TableKey&) const = default;
};

using RecentLaunches = std::array<RecentLaunch, 32>;

constinit std::atomic<unsigned> launched_kernels = 0;

/// A kernel that has been launched. It is never destroyed.
class LaunchedKernel {
public:
  LaunchedKernel(const CachingCompiler& compiler, const KernelImage& image)
      : compiler_(compiler), source_(compiler.prepare(image)) {}

  const PreparedKernel& prepared() const { return source_.prepared; }

  KernelImage& lasting_copy_of(const KernelImage& image) {
    KernelImage* copy = lasting_copy_;
    if (!copy || copy->aspects != image.aspects ||
        !std::ranges::equal(copy->work_group_size, image.work_group_size))
      lasting_copy_ = copy = &linked_image(image);
    return *copy;
  }

  FutureExecutable executable_for(Device& device, const KernelImage& image,
                                  std::span<const std::byte> closure, const Geometry& geometry,
                                  const AllocationFinder& allocations, Waiting waiting) {
    static constinit thread_local RecentLaunches recent_launches;
    RecentLaunch& recent = recent_launches[number_ % recent_launches.size()];
    const RecentLaunch::Key identity{this, &device, allocations.generation(), closure.size()};
    if (const Executable* known = recent.executable_for(identity, closure.data(), geometry))
      return {.executable = known, .identity = recent.identity()};

    check_local_memory(device, geometry);
    const LaunchFacts launch(source_.prepared.signature, closure, geometry, allocations);
    VariantTable& table = table_for({&device, closure.size(), has_nd_range(geometry)});
    const auto plan_of = [&](Variant& variant) -> const LaunchPlan& {
      return code_of(variant.is_hot ? variant.tiled : variant, device, image, Waiting::always)
          .executable->plan;
    };
    const auto [variant, fit] = table.select(launch, plan_of);
    const Tiling tiling = table.tiling_for(launch, variant, plan_of, [&](const Facts& facts) {
      return compiler_.find_cached(source_, facts, device).has_value();
    });
    if (tiling == Tiling::in_background)
      code_of(variant.tiled, device, image, Waiting::only_if_needed);

    Form& form = tiling == Tiling::now ? variant.tiled : variant;
    if (!form.code.executable() && may_be_refused(device, source_.prepared.signature, geometry))
      waiting = Waiting::always;
    FutureExecutable code = code_of(form, device, image, waiting);
    // Any other launch is counted, as it may earn better code.
    const bool is_final = fit == Fit::exact && (tiling == Tiling::never || tiling == Tiling::now);
    if (code.executable && is_final && launch.is_repeatable())
      recent.remember(identity, closure.data(), geometry, *code.executable);
    return code;
  }

  const Executable& general_executable_for(Device& device) {
    const auto [executable, lock] = general_.lock(&device);
    if (executable) return *executable;
    const Signature& signature = source_.prepared.signature;
    Facts facts;
    for (const ClosureField& field : signature.fields)
      if (field.kind == ClosureField::Kind::integer)
        facts.integers.emplace_back();
      else
        facts.pointers.emplace_back();
    if (!signature.uses_groups) facts.local.fill({0});
    // Only a launch tells the size, and one that is too large for a parameter fits any.
    facts.closure_size = device.target().most_parameter_bytes;
    return *(executable =
                 device.load(compiler_.compile(source_, facts, device), source_.readable_name));
  }

private:
  using Form = VariantTable::Form;
  using Variant = VariantTable::Variant;
  using Tiling = VariantTable::Tiling;

  void check_local_memory(const Device& device, const Geometry& geometry) const {
    const std::uint64_t own = source_.prepared.signature.static_local_bytes,
                        limit = device.properties().local_memory_bytes;
    if (own > 0 && own + geometry.local_bytes > limit)
      throw Error(Error::Kind::out_of_memory, "the kernel " + source_.readable_name + " needs " +
                                                  std::to_string(own + geometry.local_bytes) +
                                                  " bytes of local memory, and the device has " +
                                                  std::to_string(limit));
  }

  FutureExecutable code_of(Form& form, Device& device, const KernelImage& image,
                           Waiting waiting) const {
    if (const Executable* executable = form.code.executable()) return {executable};
    VariantCode::Attempt attempt = form.code.join();
    FormBuilder builder(compiler_, source_, form.facts, device);
    const bool cached = attempt.is_new && builder.look_in_cache();
    // Another thread may need the dynamic loader's lock to finish, and this one may hold it.
    const bool is_alone = !cached && os::is_called_by_loader();
    if (is_alone && !attempt.is_new) attempt = {std::make_shared<Compilation>(), true};
    const std::shared_ptr<Compilation>& compilation = attempt.compilation;
    // The recorder counts the time towards the launch, and needs its image. A dump may be refused.
    const bool waits = waiting == Waiting::always || is_alone || record::is_on() ||
                       !settings().dump_folder.empty() || !device.can_build_on_any_thread();
    const bool compiles = attempt.is_new && !cached;
    if (attempt.is_new) {
      const auto job = [&form, &image, compilation, builder = std::move(builder)] {
        form.code.carry_out(*compilation, [&] { return builder.build(image); });
      };
      // The job first runs the optimizer, which needs no library.
      if (!waits && compiles && post_to_compiler_threads(job))
        device.load_libraries();
      else
        job();
    }
    if (waits || compilation->is_done()) return {&compilation->wait(), nullptr, compiles};
    return {nullptr, compilation, compiles};
  }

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
  /// Kernels that take turns were mostly first launched together, so they get different places.
  const unsigned number_ = launched_kernels++;
  os::LeafMutex mutex_;
  std::atomic<Entry*> entries_ = nullptr;
  std::atomic<KernelImage*> lasting_copy_ = nullptr;
  OnceMap<const Device*, std::unique_ptr<Executable>> general_;
};

const CachingCompiler& compiler() {
  static const auto* const instance = new CachingCompiler(settings());
  return *instance;
}

/// Images with the same code share one.
LaunchedKernel& find_or_prepare(const KernelImage& image) {
  static auto& kernels = *new OnceMap<std::array<std::uint64_t, 2>, std::optional<LaunchedKernel>>;
  const auto [kernel, lock] = kernels.lock(std::to_array(image.hash));
  return kernel ? *kernel : kernel.emplace(compiler(), image);
}

[[gnu::noinline]] LaunchedKernel& first_kernel_of(KernelImage& image) {
  LaunchedKernel& kernel = find_or_prepare(image.import_count > 0 ? linked_image(image) : image);
  std::atomic_ref(image.runtime_slot).store(&kernel, std::memory_order_release);
  return kernel;
}

LaunchedKernel& kernel_of(KernelImage& image) {
  void* known = std::atomic_ref(image.runtime_slot).load(std::memory_order_acquire);
  return known ? *static_cast<LaunchedKernel*>(known) : first_kernel_of(image);
}

FutureExecutable submit(Device& device, KernelImage& image, std::span<const std::byte> closure,
                        const Geometry& geometry, const AllocationFinder& allocations,
                        Waiting waiting) {
  FutureExecutable code =
      kernel_of(image).executable_for(device, image, closure, geometry, allocations, waiting);
  if (record::is_on()) record::note_submission(code.executable->recorded);
  return code;
}

} // namespace

const Executable& executable_for(Device& device, KernelImage& image,
                                 std::span<const std::byte> closure, const Geometry& geometry,
                                 const AllocationFinder& allocations) {
  return *submit(device, image, closure, geometry, allocations, Waiting::always).executable;
}

FutureExecutable start_executable_for(Device& device, KernelImage& image,
                                      std::span<const std::byte> closure, const Geometry& geometry,
                                      const AllocationFinder& allocations) {
  return submit(device, image, closure, geometry, allocations, Waiting::only_if_needed);
}

bool may_be_refused(const Device& device, const Signature& signature, const Geometry& geometry) {
  const DeviceProperties& properties = device.properties();
  return properties.may_refuse_kernels ||
         (properties.may_refuse_work_groups && has_nd_range(geometry)) ||
         (properties.may_refuse_printf && signature.prints) ||
         (signature.computes_with_double && !device.target().has_fp64) ||
         (signature.computes_with_half && !device.target().has_fp16) ||
         signature.fixed_bytes > modest_fixed_bytes ||
         geometry.local_bytes + 2 * modest_fixed_bytes > properties.local_memory_bytes;
}

const Executable& general_executable_for(Device& device, KernelImage& image) {
  return kernel_of(image).general_executable_for(device);
}

bool is_first_run_with(const KernelImage& image) { return compiler().is_first_run_with(image); }

void prepare_ahead(const KernelImage& image) {
  if (image.import_count > 0 || record::is_on()) return;
  post_to_compiler_threads([&copy = linked_image(image)] {
    try {
      compiler().prepare_ahead(copy);
    } catch (const std::exception&) { // NOLINT(bugprone-empty-catch)
      // A launch will meet the same error.
    }
  });
}

KernelImage& lasting_image(KernelImage& image) { return kernel_of(image).lasting_copy_of(image); }

const PreparedKernel& prepared_kernel_of(KernelImage& image) { return kernel_of(image).prepared(); }

const Signature& signature_of(KernelImage& image) { return prepared_kernel_of(image).signature; }

} // namespace cliffless
