#include "devices/cuda/libdevice.hpp"

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <vector>

namespace cliffless::cuda {

std::string find_libdevice(const Settings::Environment& environment) {
  std::vector<std::string> toolkits = {environment("CUDA_HOME"), environment("CUDA_PATH"),
                                       "/usr/local/cuda"};
  const std::size_t unversioned = toolkits.size();
  std::error_code error;
  for (std::filesystem::directory_iterator entry("/usr/local", error), end; entry != end;
       entry.increment(error))
    if (entry->path().filename().string().starts_with("cuda-")) toolkits.push_back(entry->path());
  // The last in the alphabet tends to be the newest.
  std::sort(toolkits.begin() + unversioned, toolkits.end(), std::greater());
  toolkits.insert(toolkits.end(), {"/usr/lib/nvidia-cuda-toolkit", "/usr/lib/cuda", "/opt/cuda",
                                   environment("CONDA_PREFIX")});
  for (const std::string& toolkit : toolkits)
    for (const char* file : {"/nvvm/libdevice/libdevice.10.bc", "/libdevice/libdevice.10.bc"})
      if (!toolkit.empty() && std::ifstream(toolkit + file)) return toolkit + file;
  return {};
}

} // namespace cliffless::cuda
