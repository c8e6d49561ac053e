// The disk cache, and the JIT above it, with a stand-in for the optimizer.
#include "../devices/helpers.hpp"
#include "compiler/interface/constants.hpp"
#include "jit/compilation.hpp"
#include "jit/compiler.hpp"
#include "jit/derived_image.hpp"
#include "jit/encoding.hpp"
#include "jit/form_builder.hpp"
#include "jit/jit.hpp"
#include "os/libraries.hpp"
#include "support/arithmetic.hpp"
#include "support/kernel_parts.hpp"

#include <atomic>
#include <list>
#include <thread>

namespace cliffless {
namespace {
std::atomic<int> prepare_calls, compile_calls;
} // namespace

PassSet PassSet::parse(std::string_view) {
  PassSet set;
  set.members_.set();
  return set;
}

std::string_view name_of(Pass) { return "pass"; }

std::string bind_constants(std::string_view bitcode, std::span<const std::string>) {
  return std::string(bitcode);
}

std::string link_images(std::span<const std::string_view> parts) {
  std::string linked;
  for (const std::string_view part : parts) linked += part;
  return linked;
}

std::string require_sub_group_size(std::string_view bitcode, std::uint32_t size) {
  return std::string(bitcode) + " of " + std::to_string(size);
}

PreparedKernel prepare(std::string_view bitcode) {
  ++prepare_calls;
  if (bitcode == "bad") throw Error(Error::Kind::build, "not bitcode");
  return {std::string(bitcode), {.fields = {{0, 4, ClosureField::Kind::integer}}}};
}

CompiledKernel compile(const PreparedKernel& kernel, const Facts& facts, const TargetDescription&,
                       PassSet) {
  ++compile_calls;
  if (kernel.bitcode == "untileable" && facts.is_hot) throw Error(Error::Kind::build, "no tiles");
  LaunchPlan plan{.item_cost = 77};
  if (facts.alternatives.empty()) plan.alternatives.insert(Alternative::cached_stores);
  return {"code of " + kernel.bitcode + (facts.alternatives.empty() ? "" : ", tuned"),
          plan,
          {{Pass::widen, true, "a.cpp:3", "done"}},
          "o"};
}

namespace test {
namespace {

namespace fs = std::filesystem;

class Cache : public testing::Test {
protected:
  const TemporaryFolder folder;
  const DiskCache cache{folder.path(), DiskCache::shards * 16 * kibibyte};
};

TEST_F(Cache, ReturnsWhatWasStoredUnderAKey) {
  const std::string value("a\0b", 3);
  cache.store("key", value);
  EXPECT_EQ(DiskCache(folder.path(), mebibyte).find("key"), value);
  EXPECT_EQ(cache.find("other"), std::nullopt);
}

TEST_F(Cache, DamagedEntryIsAMissAndCanBeReplaced) {
  cache.store("key", "value");
  const fs::path file = folder.files().at(0);
  const std::string whole = read_file(file);
  for (const std::string& damaged :
       {std::string(), whole.substr(0, 10), whole.substr(0, whole.size() - 1), whole + "x",
        whole.substr(0, whole.size() - 1) + "E"}) {
    std::ofstream(file) << damaged;
    EXPECT_EQ(cache.find("key"), std::nullopt);
  }
  cache.store("key", "value");
  EXPECT_EQ(cache.find("key"), "value");
}

TEST_F(Cache, EntryUnderAnotherKeysNameIsAMiss) {
  cache.store("one", "1");
  cache.store("two", "2");
  const auto files = folder.files();
  const std::string first = read_file(files.at(0)), second = read_file(files.at(1));
  std::ofstream(files[0]) << second;
  std::ofstream(files[1]) << first;
  EXPECT_EQ(cache.find("one"), std::nullopt);
}

TEST_F(Cache, NothingThatOthersCanWriteIsTrusted) {
  cache.store("key", "value");
  fs::permissions(folder.path(), fs::perms::others_write, fs::perm_options::add);
  EXPECT_EQ(DiskCache(folder.path(), mebibyte).find("key"), std::nullopt);
  fs::permissions(folder.files().at(0), fs::perms::group_write, fs::perm_options::add);
  EXPECT_EQ(cache.find("key"), std::nullopt);
}

TEST_F(Cache, UnusableFolderOnlyMisses) {
  const std::string file = folder.write("file", "");
  for (const std::string& name : {std::string(), file, file + "/below"}) {
    const DiskCache unusable(name, mebibyte);
    unusable.store("key", "value");
    EXPECT_EQ(unusable.find("key"), std::nullopt);
  }
  EXPECT_EQ(folder.files().size(), 1U);
}

TEST_F(Cache, DeletedFolderComesBack) {
  fs::remove_all(folder.path());
  cache.store("key", "value");
  EXPECT_EQ(cache.find("key"), "value");
}

TEST_F(Cache, SizeIsBoundedAndForeignFilesAreSpared) {
  const std::string foreign = folder.write("0/notes.txt", "mine");
  for (int i = 0; i < 500; ++i) cache.store(std::to_string(i), std::string(8000, 'x'));
  cache.store("too large", std::string(20'000, 'x'));
  EXPECT_LE(folder.files().size(), 2 * DiskCache::shards + 1);
  EXPECT_TRUE(cache.find("499"));
  EXPECT_TRUE(fs::exists(foreign));
}

TEST_F(Cache, HitMakesAnOldEntryYoung) {
  cache.store("key", "value");
  const fs::path file = folder.files().at(0);
  const auto yesterday = fs::last_write_time(file) - std::chrono::hours(24);
  fs::last_write_time(file, yesterday);
  EXPECT_TRUE(cache.find("key"));
  EXPECT_GT(fs::last_write_time(file), yesterday);
}

TEST_F(Cache, ReadersSeeOnlyWholeValuesWhileOthersWrite) {
  const DiskCache roomy(folder.path(), 512 * mebibyte);
  const auto write_and_read = [&](char letter) {
    for (int i = 0; i < 50; ++i) {
      roomy.store("key", std::string(5000, letter));
      const std::string value = roomy.find("key").value_or("?");
      EXPECT_EQ(value, std::string(5000, value[0]));
    }
  };
  const std::jthread one(write_and_read, 'a'), two(write_and_read, 'b');
}

TEST(Encoding, RejectsBytesThatAreCutShortOrTooLong) {
  const std::string bytes = encode(CompiledKernel{"code", {}, {{Pass::math, true, "here", "why"}}});
  EXPECT_EQ(decode<CompiledKernel>(bytes).value().remarks.at(0).message, "why");
  EXPECT_FALSE(decode<CompiledKernel>(bytes + "x"));
  for (std::size_t size = 0; size < bytes.size(); ++size)
    EXPECT_FALSE(decode<CompiledKernel>(bytes.substr(0, size)));
}

TEST(Identity, BuildHasOne) { EXPECT_GE(os::own_build_id().size(), 8U); }

struct Loaded final : Executable {
  explicit Loaded(std::string description) : description(std::move(description)) {}
  const std::string description;
};

struct FakeDevice final : Device {
  const DeviceProperties& properties() const override { return facts_of_device; }
  const TargetDescription& target() const override { return facts_of_target; }
  void* allocate(std::size_t, std::size_t, MemoryKind) override { return nullptr; }
  void free(void*, std::size_t, MemoryKind) override {}
  std::unique_ptr<Stream> create_stream() override { return nullptr; }
  std::string assemble(std::string code, const std::string&) override {
    return "assembled " + code;
  }
  std::unique_ptr<Executable> load(const CompiledKernel& assembled,
                                   const std::string& name) override {
    return std::make_unique<Loaded>(name + ": " + assembled.code);
  }

  DeviceProperties facts_of_device;
  TargetDescription facts_of_target;
};

KernelImage image_of(const char* bitcode) {
  return {reinterpret_cast<const unsigned char*>(bitcode),
          std::strlen(bitcode),
          {std::hash<std::string_view>()(bitcode), 0},
          "dir/a.cpp:3",
          {},
          0,
          nullptr};
}

class Compiler : public testing::Test {
protected:
  Compiler() {
    setenv("CLIFFLESS_CACHE", "off", 1);
    unsetenv("CLIFFLESS_DISABLE");
    settings.cache_folder = folder.path() + "/cache";
    facts.integers.resize(1);
    prepare_calls = compile_calls = 0;
  }

  /// As a new process would.
  CompiledKernel compile_afresh() {
    const CachingCompiler compiler(settings);
    return compiler.compile(compiler.prepare(image), facts, device);
  }

  const TemporaryFolder folder;
  Settings settings;
  FakeDevice device;
  KernelImage image = image_of("kernel");
  Facts facts;
};

TEST_F(Compiler, WarmCacheRunsNoPassAndKeepsPlanAndRemarks) {
  compile_afresh();
  const CompiledKernel warm = compile_afresh();
  EXPECT_EQ(prepare_calls, 1);
  EXPECT_EQ(compile_calls, 1);
  EXPECT_EQ(warm.code, "assembled code of kernel");
  EXPECT_EQ(warm.plan.item_cost, 77U);
  EXPECT_EQ(warm.remarks.at(0).location, "a.cpp:3");
}

TEST_F(Compiler, AnyChangeThatCanAffectTheCodeMisses) {
  const std::function<void()> changes[] = {
      [&] { image = image_of("edited"); },
      [&] { facts.integers[0].value = 0; },
      [&] { facts.volume = 1; },
      [&] { device.facts_of_target.cpu = "another"; },
      [&] { device.facts_of_device.driver_version = "newer"; },
      [&] { settings.disabled_passes = "all"; },
      [&] { device.facts_of_target.math_library = folder.write("libdevice", "old"); },
      [&] { folder.write("libdevice", "replaced"); },
  };
  compile_afresh();
  for (const auto& change : changes) {
    compile_calls = 0;
    change();
    compile_afresh();
    EXPECT_EQ(compile_calls, 1) << "change " << &change - changes;
  }
}

TEST(LinkedImage, HoldsEachImportOnceAndItsHashCoversThemAll) {
  KernelImage kernel = image_of("k"), first = image_of("f"), second = image_of("s");
  const KernelImage* const imports[] = {&first, &second};
  kernel.imports = first.imports = imports;
  kernel.import_count = 1;
  first.import_count = 2;
  const KernelImage& before = linked_image(kernel);
  EXPECT_EQ(before.bitcode_size, 3U);
  EXPECT_EQ(before.import_count, 0U);
  second = image_of("t");
  EXPECT_NE(linked_image(kernel).hash[0], before.hash[0]);
}

TEST(DerivedImage, OutlivesItsOriginalAndACopyKeepsItsHash) {
  auto bitcode = std::make_unique<std::string>("a kernel that is unloaded");
  KernelImage original = image_of(bitcode->c_str());
  original.work_group_size[0] = 64;
  const KernelImage& copy = linked_image(original);
  bitcode.reset();
  EXPECT_EQ(bitcode_of(copy), "a kernel that is unloaded");
  EXPECT_EQ(std::to_array(copy.hash), std::to_array(original.hash));
  EXPECT_EQ(copy.work_group_size[0], 64U);
}

TEST(DerivedImage, IsMadeOnceForEachOriginalAndParameters) {
  int made = 0;
  const auto derive = [&](const KernelImage& original, const char* parameters) {
    return &derived_image(original, Derivation::checks, parameters, [&] {
      ++made;
      return "the same code";
    });
  };
  const KernelImage* first = derive(image_of("one"), "a");
  EXPECT_EQ(derive(image_of("one"), "a"), first);
  EXPECT_NE(derive(image_of("one"), "b"), first);
  EXPECT_NE(derive(image_of("two"), "a")->hash[0], first->hash[0]);
  EXPECT_EQ(made, 3);
}

TEST(DerivedImage, HasTheDevicesSubGroupSizeUnlessTheKernelRequiresOne) {
  KernelImage any = image_of("any size"), required = image_of("required size");
  required.sub_group_size = 8;
  EXPECT_EQ(bitcode_of(with_sub_group_size(any, 64)), "any size of 64");
  EXPECT_EQ(&with_sub_group_size(any, default_sub_group_size), &any);
  EXPECT_EQ(&with_sub_group_size(required, 64), &required);
}

TEST_F(Compiler, ProcessesThatStartTogetherCompileOnce) {
  {
    const auto run = [&] { compile_afresh(); };
    const std::jthread one(run), two(run), three(run);
  }
  EXPECT_EQ(prepare_calls, 1);
  EXPECT_EQ(compile_calls, 1);
}

TEST_F(Compiler, AKernelThatWasPreparedAheadIsNotPreparedAgain) {
  const CachingCompiler compiler(settings);
  EXPECT_TRUE(compiler.is_first_run_with(image));
  compiler.prepare_ahead(image);
  EXPECT_EQ(prepare_calls, 1);
  EXPECT_EQ(compiler.prepare(image).prepared.bitcode, "kernel");

  const CachingCompiler of_later_run(settings);
  EXPECT_FALSE(of_later_run.is_first_run_with(image));
  of_later_run.prepare_ahead(image);
  EXPECT_EQ(prepare_calls, 1);
}

TEST(VariantCode, LaunchesShareAnAttemptAndTryAgainAfterItHasFailed) {
  VariantCode code;
  const VariantCode::Attempt first = code.join(), second = code.join();
  EXPECT_TRUE(first.is_new && !second.is_new);
  bool was_told = false;
  second.compilation->when_done([&] { was_told = true; });
  code.carry_out(*first.compilation,
                 []() -> std::unique_ptr<Executable> { throw Error(Error::Kind::build, "no"); });
  EXPECT_TRUE(was_told);
  EXPECT_THROW(second.compilation->wait(), Error);

  const VariantCode::Attempt third = code.join();
  ASSERT_TRUE(third.is_new);
  code.carry_out(*third.compilation, [] { return std::make_unique<Executable>(); });
  EXPECT_EQ(&third.compilation->wait(), code.executable());
}

TEST_F(Compiler, ErrorNamesTheKernel) {
  image = image_of("bad");
  EXPECT_TRUE(
      fails_with(Error::Kind::build, {"a.cpp:3", "not bitcode"}, [&] { compile_afresh(); }));
}

TEST_F(Compiler, DumpShowsCodeFactsPlanAndRemarksEvenWithAWarmCache) {
  facts.integers[0].value = 12;
  compile_afresh();
  const TemporaryFolder dumps;
  settings.dump_folder = dumps.path() + "/new";
  compile_afresh();
  auto files = dumps.files();
  std::ranges::sort(files);
  ASSERT_EQ(files.size(), 2U);
  EXPECT_EQ(read_file(files[0]), "code of kernel");
  for (const char* part : {"32-bit integer at 0: 12", "work-item: 77", "pass: a.cpp:3: done"})
    EXPECT_NE(read_file(files[1]).find(part), std::string::npos) << part;
}

TEST_F(Compiler, UnwritableDumpFolderIsAnError) {
  settings.dump_folder = folder.write("file", "");
  EXPECT_TRUE(fails_with(Error::Kind::invalid, {"CLIFFLESS_DUMP"}, [&] { compile_afresh(); }));
}

class Forms : public Compiler {
protected:
  Forms() { device.facts_of_device.selects_forms = true; }

  /// As a new process would.
  const Loaded& build_afresh() {
    const CachingCompiler& compiler = compilers.emplace_back(settings);
    FormBuilder builder(compiler, sources.emplace_back(compiler.prepare(image)), facts, device);
    builder.look_in_cache();
    return static_cast<const Loaded&>(*built.emplace_back(builder.build(image)));
  }

  /// Reports launches of a second, or of so many with the other form, until the search is over.
  static void run(const Executable& first, double seconds_of_other) {
    for (FormSelector::Choice choice; (choice = first.selector->choose(1)).is_timed;) {
      first.selector->report(std::uint64_t(1e9 * (choice.form == &first ? 1 : seconds_of_other)));
      std::this_thread::yield();
    }
  }

  std::list<CachingCompiler> compilers;
  std::list<KernelSource> sources;
  std::vector<std::unique_ptr<Executable>> built;
};

TEST_F(Forms, ALaterRunStartsWithTheFasterFormAndTimesNothing) {
  run(build_afresh(), 0.5);
  const Loaded& later = build_afresh();
  EXPECT_TRUE(later.description.ends_with("tuned"));
  EXPECT_FALSE(later.selector);
  EXPECT_EQ(compile_calls, 2);
}

TEST_F(Forms, ASlowerFormIsNotTriedAgain) {
  run(build_afresh(), 2);
  const Loaded& later = build_afresh();
  EXPECT_FALSE(later.description.ends_with("tuned"));
  EXPECT_FALSE(later.selector);
}

TEST_F(Forms, AnotherNumberOfThreadsIsTimedAnew) {
  run(build_afresh(), 0.5);
  ++device.facts_of_device.compute_units;
  EXPECT_TRUE(build_afresh().selector);
}

TEST_F(Forms, TheSettingOrTheDeviceKeepsTheCostModelsForm) {
  run(build_afresh(), 0.5);
  settings.tuning = TuningPolicy::off;
  EXPECT_FALSE(build_afresh().description.ends_with("tuned"));
  EXPECT_FALSE(built.back()->selector);
  settings.tuning = TuningPolicy::automatic;
  device.facts_of_device.selects_forms = false;
  EXPECT_FALSE(build_afresh().selector);
}

TEST_F(Forms, ATiledFormThatFailsGivesWayToThePlainOne) {
  image = image_of("untileable");
  facts.is_hot = true;
  EXPECT_TRUE(build_afresh().description.ends_with("code of untileable"));
}

class Jit : public Compiler, AllocationFinder {
protected:
  Jit() { image = image_of(testing::UnitTest::GetInstance()->current_test_info()->name()); }

  std::optional<AllocationExtent> find(const void*) const override { return std::nullopt; }
  std::optional<AllocationExtent> first_from(std::uintptr_t) const override { return std::nullopt; }
  std::optional<std::uint64_t> peek(const void*, std::size_t) const override {
    return std::nullopt;
  }

  template <typename Closure = int>
  const Loaded& launch(KernelImage& launched, Device& on, const Geometry& geometry = {}) {
    const Closure closure{};
    return static_cast<const Loaded&>(
        executable_for(on, launched, bytes_of(closure), geometry, *this));
  }
};

TEST_F(Jit, ThreadsThatRaceCompileOnce) {
  {
    const auto first_launch = [&] { launch(image, device); };
    const std::jthread one(first_launch), two(first_launch), three(first_launch);
  }
  EXPECT_EQ(prepare_calls, 1);
  EXPECT_EQ(compile_calls, 1);
}

TEST_F(Jit, KernelOutlivesItsImage) {
  std::string bitcode = "unloaded", name = "library.cpp:1";
  KernelImage first = image_of(bitcode.c_str()), reloaded = image_of("unloaded");
  first.name = name.c_str();
  const Loaded& before = launch(first, device);
  bitcode.assign(bitcode.size(), '?');
  name.assign(name.size(), '?');
  EXPECT_EQ(&launch(reloaded, device), &before);
  EXPECT_EQ(launch(reloaded, device, {.global = {2, 1, 1}}).description,
            "library.cpp:1: assembled code of unloaded");
}

TEST_F(Jit, DevicesClosureSizesAndKindsOfRangeShareNoVariant) {
  FakeDevice other;
  for (int round = 0; round < 2; ++round) {
    launch(image, device);
    launch(image, other);
    launch<long>(image, device);
    launch(image, device, {.local = {1, 1, 1}});
  }
  EXPECT_EQ(prepare_calls, 1);
  EXPECT_EQ(compile_calls, 4);
}

} // namespace
} // namespace test
} // namespace cliffless
