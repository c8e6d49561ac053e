#include "jit/debug/debug.hpp"

#include "compiler/interface/debug_unit.hpp"
#include "compiler/interface/debuggable.hpp"
#include "devices/cpu/device.hpp"
#include "devices/cpu/operations.hpp"
#include "jit/debug/gdb.hpp"
#include "jit/debug/work_items.hpp"
#include "os/lifecycle.hpp"
#include "support/kernel_parts.hpp"

#include <cstdio>

namespace cliffless::debug {
namespace {

using Hash = std::array<std::uint64_t, 2>;

/// Each is null if the image has none.
struct EntryPoints {
  void *item, *begin, *combine, *finish;
};

void* find_import(const KernelImage* image);

/// All the code that has been compiled for the debugger, by the hash of its image.
class Library {
public:
  void add(const DebugUnit& unit) {
    const std::lock_guard lock(mutex_);
    const cpu::Symbols symbols = load({unit.bitcode, unit.bitcode_size},
                                      {unit.imports, unit.import_count}, unit.images[0]->name);
    for (std::size_t i = 0; i < unit.image_count; ++i)
      code_[std::to_array(unit.images[i]->hash)] =
          entry_points_in(symbols, "." + std::to_string(i));
  }

  void* function_for(const KernelImage& image) {
    const std::lock_guard lock(mutex_);
    return code_for(image).item;
  }

  const Executable& executable_for(const KernelImage& image, std::size_t closure_size) {
    const std::lock_guard lock(mutex_);
    std::unique_ptr<cpu::CpuExecutable>& kernel =
        kernels_[{std::to_array(image.hash), closure_size}];
    if (kernel) return *kernel;
    // Now, while a failure can still be thrown.
    for (const KernelImage* part : reached_images(image)) code_for(*part);

    const EntryPoints& code = code_for(image);
    kernel = std::make_unique<cpu::CpuExecutable>(plan_for_debugger(bitcode_of(image)), image.name);
    kernel->run =
        Runner{reinterpret_cast<ItemFunction*>(code.item), closure_size, image.sub_group_size};
    kernel->begin = reinterpret_cast<BeginFunction*>(code.begin);
    kernel->combine = reinterpret_cast<CombineFunction*>(code.combine);
    kernel->finish = reinterpret_cast<FinishFunction*>(code.finish);
    return *kernel;
  }

private:
  static cpu::Symbols load(std::string_view bitcode, std::span<const KernelImage* const> imports,
                           const std::string& name) {
    cpu::Symbols provided = intrinsics();
    provided["__cliffless_import"] = reinterpret_cast<void*>(find_import);
    const TargetDescription target = cpu::host_target(settings().simd_limit);
    std::string object = compile_for_debugger(bitcode, imports, target);
    cpu::LoadedObject loaded = cpu::load_object(object, name, provided);
    announce_to_debugger(std::move(object), loaded.sections);
    return std::move(loaded.symbols);
  }

  static EntryPoints entry_points_in(const cpu::Symbols& symbols, const std::string& suffix) {
    const auto find = [&](const std::string& name) {
      const auto found = symbols.find("cliffless." + name + suffix);
      return found == symbols.end() ? nullptr : found->second;
    };
    return {find("item"), find("begin"), find("combine"), find("finish")};
  }

  /// An image that is in no unit has source lines, but no variables.
  const EntryPoints& code_for(const KernelImage& image) {
    if (const auto known = code_.find(std::to_array(image.hash)); known != code_.end())
      return known->second;
    const cpu::Symbols symbols =
        load(bitcode_of(image), {image.imports, image.import_count}, readable_name(image));
    return code_[std::to_array(image.hash)] = entry_points_in(symbols, "");
  }

  os::Mutex<os::Rank::debug_code> mutex_;
  std::map<Hash, EntryPoints> code_;
  std::map<std::pair<Hash, std::size_t>, std::unique_ptr<cpu::CpuExecutable>> kernels_;
};

Library& library() { return os::immortal<Library>(); }

void* find_import(const KernelImage* image) { return library().function_for(*image); }

} // namespace

const Executable& executable_for(const KernelImage& image, std::size_t closure_size) {
  return library().executable_for(image, closure_size);
}

} // namespace cliffless::debug

void cliffless::add_debug_unit(const DebugUnit& unit) noexcept {
  // The settings are not read this early for other programs, which may still want to change them.
  if (environment_variable("CLIFFLESS_DEBUG") != "1") return;
  try {
    if (settings().debug) debug::library().add(unit);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "cliffless: a debugger will see no variables in the kernels near %s: %s\n",
                 unit.images[0]->name, error.what());
  }
}
