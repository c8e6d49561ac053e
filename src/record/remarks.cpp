#include "record/remarks.hpp"

#include "record/recorder.hpp"
#include "support/settings.hpp"

#include <algorithm>
#include <filesystem>
#include <fstream>

namespace cliffless {

bool Remarks::have_readers() { return record::is_on() || !settings().dump_folder.empty(); }

void Remarks::add(const std::string& remark) {
  const std::lock_guard lock(mutex_);
  if (std::ranges::find(all_, remark) != all_.end()) return;
  all_.push_back(remark);
  record::remark(remark);
  const std::filesystem::path folder = settings().dump_folder;
  if (folder.empty()) return;
  std::error_code ignored;
  std::filesystem::create_directories(folder, ignored);
  std::ofstream(folder / file_, all_.size() == 1 ? std::ios::trunc : std::ios::app)
      << remark << '\n';
}

std::vector<std::string> Remarks::all() {
  const std::lock_guard lock(mutex_);
  return all_;
}

} // namespace cliffless
