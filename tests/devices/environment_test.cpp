// What is learnt from variables, files and the processor.
#include "devices/cpu/device.hpp"
#include "devices/cuda/device.hpp"
#include "helpers.hpp"

#include <map>

namespace cliffless::test {
namespace {

Settings::Environment environment_of(const std::map<std::string, std::string>& variables) {
  return [=](const char* name) { return variables.contains(name) ? variables.at(name) : ""; };
}

Settings settings_of(const std::map<std::string, std::string>& variables) {
  return Settings::read(environment_of(variables));
}

TEST(Settings, AreReadFromTheirVariables) {
  const Settings settings = settings_of({{"CLIFFLESS_DEVICE", "gpu"},
                                         {"CLIFFLESS_THREADS", "12"},
                                         {"CLIFFLESS_SIMD", "avx2"},
                                         {"CLIFFLESS_DISABLE", "widen"},
                                         {"CLIFFLESS_DUMP", "out"}});
  EXPECT_EQ(settings.device, DeviceKind::gpu);
  EXPECT_EQ(settings.threads, 12U);
  EXPECT_EQ(settings.simd_limit, SimdLevel::avx2);
  EXPECT_EQ(settings.disabled_passes, "widen");
  EXPECT_EQ(settings.dump_folder, std::filesystem::current_path() / "out");
}

TEST(Settings, DebuggingAndCheckingSwitchThePassesOffAndDebuggingHidesGpus) {
  const Settings debugged = settings_of({{"CLIFFLESS_DEBUG", "1"}});
  EXPECT_EQ(debugged.device, DeviceKind::cpu);
  EXPECT_TRUE(debugged.disabled_passes.ends_with("all"));
  const Settings checked = settings_of({{"CLIFFLESS_DEBUG", "1"}, {"CLIFFLESS_CHECK_LOG", "log"}});
  EXPECT_FALSE(checked.debug);
  EXPECT_EQ(checked.device, std::nullopt);
  EXPECT_TRUE(checked.disabled_passes.ends_with("all"));
}

TEST(Settings, BadValueNamesTheVariableAndWhatItAccepts) {
  const auto rejects = [](const char* name, const char* value, const char* expected) {
    return fails_with(Error::Kind::invalid, {name, value, expected},
                      [&] { settings_of({{name, value}}); });
  };
  EXPECT_TRUE(rejects("CLIFFLESS_DEVICE", "fpga", "cpu, gpu, cuda, hip or opencl"));
  EXPECT_TRUE(rejects("CLIFFLESS_SIMD", "neon", "sse2, avx2 or avx512"));
  EXPECT_TRUE(rejects("CLIFFLESS_SHARED", "managed", "auto or host"));
  EXPECT_TRUE(rejects("CLIFFLESS_LIBDEVICE", "/no/such/file", "libdevice.10.bc"));
  EXPECT_TRUE(rejects("CLIFFLESS_OCML", "/no/such/file", "ocml.bc"));
  for (const char* threads : {"0", "-1", "4x", "two", "1025", "99999999999"})
    EXPECT_TRUE(rejects("CLIFFLESS_THREADS", threads, "from 1 to 1024"));
}

TEST(Settings, CacheIsInTheXdgFolderUnlessMovedOrOff) {
  EXPECT_EQ(settings_of({}).cache_folder, "");
  EXPECT_EQ(settings_of({{"HOME", "/h"}}).cache_folder, "/h/.cache/cliffless");
  EXPECT_EQ(settings_of({{"HOME", "/h"}, {"XDG_CACHE_HOME", "/x"}}).cache_folder, "/x/cliffless");
  EXPECT_EQ(settings_of({{"HOME", "/h"}, {"CLIFFLESS_CACHE", "/c"}}).cache_folder, "/c");
  EXPECT_EQ(settings_of({{"HOME", "/h"}, {"CLIFFLESS_CACHE", "off"}}).cache_folder, "");
}

TEST(Libdevice, IsFoundByFileFolderOrToolkit) {
  const TemporaryFolder toolkit;
  const std::string file = toolkit.write("nvvm/libdevice/libdevice.10.bc", "BC");
  EXPECT_EQ(settings_of({{"CLIFFLESS_LIBDEVICE", file}}).libdevice, file);
  EXPECT_EQ(settings_of({{"CLIFFLESS_LIBDEVICE", toolkit.path() + "/nvvm/libdevice"}}).libdevice,
            file);
  EXPECT_EQ(cuda::find_libdevice(environment_of({{"CUDA_HOME", toolkit.path()}})), file);
}

TEST(CpuTarget, LimitRemovesWiderInstructions) {
  const TargetDescription sse2 = cpu::host_target(SimdLevel::sse2);
  EXPECT_EQ(sse2.vector_bytes, 16U);
  EXPECT_FALSE(sse2.has_fma);
  EXPECT_EQ(sse2.features.find("+avx"), std::string::npos);
  EXPECT_NE(sse2.features.find("+sse2"), std::string::npos);

  const TargetDescription avx2 = cpu::host_target(SimdLevel::avx2);
  EXPECT_EQ(avx2.vector_bytes, __builtin_cpu_supports("avx2") ? 32U : 16U);
  EXPECT_EQ(avx2.features.find("+avx512"), std::string::npos);
}

} // namespace
} // namespace cliffless::test
