// ROCm is large and slow to start. So unless the user has asked for it, it is loaded only on a
// machine that has AMD's compute driver.
#include "devices/hip/discovery.hpp"

#include "devices/hardware.hpp"
#include "devices/hip/device.hpp"
#include "os/exit_handlers.hpp"

#include <fstream>

namespace cliffless::hip {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view library_stem = "libamdhip64.so";

bool exists(const fs::path& path) {
  std::error_code error;
  return fs::exists(path, error);
}

/// Under WSL there is another driver.
bool has_compute_driver(const fs::path& root) {
  return hip::exists(root / "dev/kfd") ||
         (hip::exists(root / "dev/dxg") && hip::exists(root / "opt/rocm"));
}

/// What is wrong with the kernel's driver, as far as its files show.
std::string driver_advice(const fs::path& root) {
  if (!hip::exists(root / "dev/kfd"))
    return "/dev/kfd is missing; load the amdgpu driver, or give the container that file and "
           "/dev/dri";
  if (!std::fstream(root / "dev/kfd", std::ios::in | std::ios::out))
    return "/dev/kfd cannot be opened; join the group that owns it, usually render";
  return "check HIP_VISIBLE_DEVICES and ROCR_VISIBLE_DEVICES, the rights to /dev/dri, and whether "
         "this ROCm supports the card";
}

std::vector<fs::path> rocm_folders(const Installation& installation) {
  std::vector<fs::path> folders;
  if (const std::string chosen = installation.environment("ROCM_PATH"); !chosen.empty())
    folders.emplace_back(chosen);
  folders.push_back(installation.root / "opt/rocm");
  return folders;
}

/// The program's own HIP comes first, as handles pass between it and ours. The files of other
/// versions come last, and are only found to be refused.
std::vector<std::string> library_candidates(const Installation& installation) {
  std::vector<fs::path> folders = rocm_folders(installation);
  for (fs::path& folder : folders) folder /= "lib";
  // The loader's own search.
  folders.emplace(folders.end() - 1);

  std::vector<std::string> files;
  for (const os::LoadedObject& object : os::LoadedObject::all())
    if (object.soname().starts_with(library_stem)) files.push_back(object.soname());
  for (const fs::path& folder : folders)
    for (const std::string_view name : supported_libraries) files.push_back(folder / name);
  for (const fs::path& folder : folders)
    for (const char* suffix : {".5", ""}) files.push_back((folder / library_stem).concat(suffix));
  return files;
}

os::Library load_library(const Installation& installation) {
  std::string defect;
  for (const std::string& file : library_candidates(installation)) {
    os::Library library(file);
    if (library) return library;
    if (defect.empty() && !library.error().starts_with(file + ": cannot open"))
      defect = "ROCm is incomplete: " + file + " does not load: " + library.error();
  }
  throw Error(Error::Kind::unsupported,
              !defect.empty() ? defect
                              : "no ROCm: libamdhip64.so was not found; install the HIP runtime of "
                                "ROCm 6 or 7, or set ROCM_PATH");
}

/// The folders in `parent` whose names begin so, the last in the alphabet first.
std::vector<fs::path> folders_in(const fs::path& parent, std::string_view start = {}) {
  std::vector<fs::path> found;
  std::error_code error;
  for (fs::directory_iterator entry(parent, error), end; entry != end; entry.increment(error))
    if (entry->path().filename().string().starts_with(start)) found.push_back(entry->path());
  std::ranges::sort(found, std::greater());
  return found;
}

} // namespace

std::string find_ocml(const Installation& installation) {
  std::vector<fs::path> prefixes = rocm_folders(installation);
  if (const std::string conda = installation.environment("CONDA_PREFIX"); !conda.empty())
    prefixes.emplace_back(conda);
  prefixes.push_back(installation.root / "usr");
  std::ranges::copy(folders_in(installation.root / "usr/lib", "llvm-"),
                    std::back_inserter(prefixes));

  for (const fs::path& prefix : prefixes) {
    std::vector<fs::path> folders = {prefix, prefix / "lib", prefix / "lib/x86_64-linux-gnu"};
    for (const char* versions :
         {"lib/llvm/lib/clang", "lib64/rocm/llvm/lib/clang", "lib/clang", "lib64/clang"})
      for (const fs::path& version : folders_in(prefix / versions))
        folders.insert(folders.end(), {version, version / "lib"});
    for (const fs::path& folder : folders)
      if (const fs::path file = folder / "amdgcn/bitcode/ocml.bc"; std::ifstream(file)) return file;
  }
  return {};
}

DeviceList find_devices(const Settings& settings) { return find_devices(settings, {}); }

DeviceList find_devices(const Settings& settings, const Installation& installation) {
  DeviceList list;
  const fs::path& root = installation.root;
  if (settings.device != DeviceKind::hip && installation.environment("ROCM_PATH").empty() &&
      !has_compute_driver(root)) {
    list.problems.push_back(
        has_graphics_card(amd_vendor_id, root)
            ? "HIP was not tried: " + driver_advice(root)
            : "HIP was not tried, as this machine has no AMD GPU; CLIFFLESS_DEVICE=hip tries it");
    return list;
  }

  // Those only release what the end of the process does, and a global buffer may need the driver.
  const os::LoadingWithoutExitHandlers loading;
  const std::string ocml = settings.ocml.empty() ? find_ocml(installation) : settings.ocml;
  list.noting_problem([&] {
    const Driver driver(load_library(installation));
    int count = 0;
    // HIP starts here, and fails in several ways where it finds no GPU.
    if (const Result result = driver.device_count(&count);
        result.status != Status::success || count == 0)
      throw Error(Error::Kind::runtime, "ROCm sees no GPU: " + driver_advice(root));
    for (DeviceHandle handle = 0; handle < count; ++handle)
      list.noting_problem([&] { list.devices.push_back(&create_device(driver, handle, ocml)); });
  });
  if (!list.devices.empty() && ocml.empty())
    list.problems.emplace_back(
        "ocml.bc was not found, so kernels on AMD GPUs cannot call most math "
        "functions: install rocm-device-libs, or set CLIFFLESS_OCML");
  return list;
}

} // namespace cliffless::hip
