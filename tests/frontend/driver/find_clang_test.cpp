#include "frontend/driver/find_clang.hpp"
#include "support/error.hpp"

#include <gtest/gtest.h>

#include <fstream>
#include <unistd.h>

namespace cliffless::driver {
namespace {

namespace fs = std::filesystem;

class FindClang : public testing::Test {
protected:
  ~FindClang() override { fs::remove_all(root); }

  /// Returns the path of its clang++.
  fs::path install(const std::string& version) const {
    const fs::path prefix = root / version, clang = prefix / "bin/clang++";
    fs::create_directories(prefix / "lib/clang" / version);
    fs::create_directories(prefix / "bin");
    std::ofstream(clang) << "#!/bin/sh\n";
    fs::permissions(clang, fs::perms::owner_all);
    return clang;
  }

  static std::string failure(const fs::path& built_with, const std::string& search_path) {
    try {
      return "found " + find_clang(built_with, search_path).string();
    } catch (const Error& error) {
      return error.what();
    }
  }

  const fs::path root = fs::temp_directory_path() / ("find-clang-" + std::to_string(getpid()));
};

TEST_F(FindClang, TakesTheOneThatThePluginWasBuiltFor) {
  const fs::path clang = install("22");
  EXPECT_EQ(find_clang(clang, "/usr/bin"), clang);
}

TEST_F(FindClang, PassesOverOtherVersions) {
  const fs::path newer = install("23"), right = install("22");
  EXPECT_EQ(find_clang(newer, newer.parent_path().string() + ":" + right.parent_path().string()),
            right);
}

TEST_F(FindClang, NamesTheOneOfTheWrongVersion) {
  const fs::path older = install("19");
  EXPECT_TRUE(failure(root / "gone", older.parent_path())
                  .starts_with("Cliffless needs Clang 22, but " + older.string() + " is another"));
}

TEST_F(FindClang, SaysThatThereIsNone) {
  EXPECT_TRUE(
      failure(root / "gone", root).starts_with("Cliffless needs Clang 22, but there is no"));
}

} // namespace
} // namespace cliffless::driver
