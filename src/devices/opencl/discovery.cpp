// The loader starts every OpenCL driver of the machine, and any of them may crash, hang or take
// seconds. So unless the user has asked for OpenCL by name, it is loaded only where there may be an
// Intel GPU, and only after a child process has found a suitable one.
#include "devices/opencl/discovery.hpp"

#include "devices/opencl/device.hpp"
#include "devices/opencl/objects.hpp"
#include "os/child.hpp"
#include "os/exit_handlers.hpp"
#include "support/error.hpp"

#include <llvm/ADT/StringExtras.h>

#include <filesystem>

namespace cliffless::opencl {
namespace {

constexpr std::chrono::seconds patience{10};

struct Candidate {
  Platform platform;
  DeviceHandle handle;
  bool is_gpu;
};

struct Candidates {
  std::vector<Candidate> suitable;
  std::vector<std::string> problems;
};

/// For the two functions that count their results and take `none` for an error.
template <typename T>
std::vector<T> enumerate(const auto& function, Status none, auto... arguments) {
  Count count = 0;
  if (const Status status = function.unchecked(arguments..., 0, nullptr, &count); status != none)
    check(status, function.name);
  std::vector<T> all(count);
  if (count > 0) function(arguments..., count, all.data(), nullptr);
  return all;
}

Candidates examine(const Loader& loader, bool wants_only_gpus) {
  Candidates found;
  const auto platforms = enumerate<Platform>(loader.clGetPlatformIDs, Status::platform_not_found);
  for (Platform platform : platforms) try {
      for (DeviceHandle handle : enumerate<DeviceHandle>(
               loader.clGetDeviceIDs, Status::device_not_found, platform, device_type_all)) {
        const bool is_gpu =
            loader.clGetDeviceInfo.value<Bits>(handle, DeviceInfo::type) & device_type_gpu;
        std::string reason = unsuitability(loader, handle);
        if (reason.empty() && wants_only_gpus && !is_gpu)
          reason = "it is no GPU, so it needs CLIFFLESS_DEVICE=opencl";
        if (reason.empty())
          found.suitable.insert(is_gpu
                                    ? std::ranges::find(found.suitable, false, &Candidate::is_gpu)
                                    : found.suitable.end(),
                                {platform, handle, is_gpu});
        else
          found.problems.push_back("the OpenCL device " +
                                   loader.clGetDeviceInfo.text(handle, DeviceInfo::name) +
                                   " is left out: " + reason);
      }
    } catch (const Error& error) {
      found.problems.push_back(std::string("an OpenCL driver is left out: ") + error.what());
    }
  if (found.suitable.empty() && found.problems.empty())
    found.problems.emplace_back(platforms.empty()
                                    ? "the OpenCL loader finds no driver that it can load"
                                    : "no OpenCL driver sees a device");
  return found;
}

/// Under WSL a GPU has no entry of its own, and a user who points the loader somewhere has a
/// reason.
bool may_have_intel_gpu() {
  std::error_code error;
  return !environment_variable("OCL_ICD_VENDORS").empty() ||
         !environment_variable("OCL_ICD_FILENAMES").empty() ||
         std::filesystem::exists("/dev/dxg", error) || has_graphics_card(intel_vendor_id);
}

/// Why this process should leave OpenCL alone, a line for each reason. Empty if there is a GPU.
std::string reasons_to_stay_away() {
  if (!may_have_intel_gpu())
    return "OpenCL was not tried, as this machine has no Intel GPU; CLIFFLESS_DEVICE=opencl tries "
           "it";
  const auto probe = []() -> std::string {
    try {
      const Candidates found = examine(loader(), /*wants_only_gpus=*/true);
      return found.suitable.empty() ? llvm::join(found.problems, "\n") : "";
    } catch (const Error& error) {
      return error.what();
    }
  };
  return os::answer_of_child(probe, patience)
      .value_or("OpenCL is left out: one of its drivers crashes or hangs when it starts");
}

} // namespace

DeviceList find_devices(const Settings& settings) {
  DeviceList list;
  const bool is_named = settings.device == DeviceKind::opencl;
  if (const std::string reasons = is_named ? "" : reasons_to_stay_away(); !reasons.empty()) {
    for (const llvm::StringRef reason : llvm::split(reasons, '\n'))
      list.problems.emplace_back(reason);
    return list;
  }
  // Those only release what the end of the process does, and a global buffer may need the driver.
  const os::LoadingWithoutExitHandlers loading;
  Candidates found;
  list.noting_problem([&] { found = examine(loader(), !is_named); });
  list.problems.insert(list.problems.end(), found.problems.begin(), found.problems.end());
  for (const Candidate& candidate : found.suitable)
    list.noting_problem([&] {
      list.devices.push_back(&create_device(loader(), candidate.platform, candidate.handle));
    });
  if (!std::ranges::all_of(list.devices, [&](const Device* device) {
        return loading.covers(
            reinterpret_cast<void*>(context_of(*device).api.clMemFreeINTEL.unchecked));
      }))
    watch_for_shutdown();
  return list;
}

} // namespace cliffless::opencl
