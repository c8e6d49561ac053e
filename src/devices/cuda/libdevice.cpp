#include "devices/cuda/libdevice.hpp"

#include <vector>

#include <glob.h>
#include <unistd.h>

namespace cliffless::cuda {
namespace {

/// The last in the alphabet first, which tends to be the newest.
void add_matches(std::vector<std::string>& paths, const char* pattern) {
  glob_t matches{};
  if (glob(pattern, 0, nullptr, &matches) == 0)
    for (std::size_t i = matches.gl_pathc; i > 0; --i) paths.emplace_back(matches.gl_pathv[i - 1]);
  globfree(&matches);
}

} // namespace

std::string find_libdevice(const Settings::Environment& environment) {
  std::vector<std::string> toolkits = {environment("CUDA_HOME"), environment("CUDA_PATH"),
                                       "/usr/local/cuda"};
  add_matches(toolkits, "/usr/local/cuda-*");
  toolkits.insert(toolkits.end(), {"/usr/lib/nvidia-cuda-toolkit", "/usr/lib/cuda", "/opt/cuda",
                                   environment("CONDA_PREFIX")});
  for (const std::string& toolkit : toolkits)
    for (const char* file : {"/nvvm/libdevice/libdevice.10.bc", "/libdevice/libdevice.10.bc"})
      if (!toolkit.empty() && access((toolkit + file).c_str(), R_OK) == 0) return toolkit + file;
  return {};
}

} // namespace cliffless::cuda
