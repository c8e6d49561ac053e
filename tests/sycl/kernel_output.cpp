#include "kernel_support.hpp"

#include <set>
#include <sstream>

namespace {

class Output : public KernelTest {
protected:
  template <typename Submit> std::string printed_by(const Submit& submit) {
    testing::internal::CaptureStdout();
    submit().wait();
    return testing::internal::GetCapturedStdout();
  }

  /// Runs `kernel(stream, id)`.
  template <typename Kernel>
  std::string streamed_by(std::size_t items, const Kernel& kernel, std::size_t size = 4096) {
    return printed_by([&] {
      return queue.submit([&](sycl::handler& group) {
        const sycl::stream out(size, 256, group);
        group.parallel_for(items, [=](sycl::id<1> i) { kernel(out, i); });
      });
    });
  }
};

std::multiset<std::string> lines_of(const std::string& text) {
  std::multiset<std::string> lines;
  std::istringstream in(text);
  for (std::string line; std::getline(in, line);) lines.insert(line);
  return lines;
}

TEST_F(Output, PrintfFormatsItsArguments) {
  const std::size_t large = std::size_t{1} << 40;
  const auto kernel = [=] {
    std::printf("%d %5.2f %s %c %zu%%z|", -3, 1.5F, "text", 'x', large);
    sycl::ext::oneapi::experimental::printf("%.1f|", sycl::half(0.5F));
    std::puts("end");
  };
  EXPECT_EQ(printed_by([&] { return queue.single_task(kernel); }),
            "-3  1.50 text x 1099511627776%z|0.5|end\n");
}

TEST_F(Output, PrintfTakesWidthsAndPrecisionsFromItsArguments) {
  const auto kernel = [] { std::printf("[%*d] [%.*f] [%*d] %d*\n", 3, 2, 2, 1.25F, -2, 4, 7); };
  EXPECT_EQ(printed_by([&] { return queue.single_task(kernel); }), "[  2] [1.25] [4 ] 7*\n");
}

TEST_F(Output, PrintfRunsOnceForEachWorkItemThatReachesIt) {
  const auto kernel = [](sycl::id<1> i) {
    if (i % 30 == 7) std::printf("%d\n", static_cast<int>(i));
    if (i >= 34) std::printf("same\n");
  };
  EXPECT_EQ(lines_of(printed_by([&] { return queue.parallel_for(38, kernel); })),
            lines_of("7\n37\nsame\nsame\nsame\nsame\n"));
}

TEST_F(Output, AnAssertionThatHoldsInEveryWorkItemIsSilent) {
  int* data = filled(37, 1);
  const auto kernel = [=](sycl::id<1> i) {
    assert(i < 37 && data[i] == 1);
    if (data[i] == 2) assert(false);
    data[i] = 3;
  };
  queue.parallel_for(37, kernel).wait();
  EXPECT_TRUE(holds(data, 37, [](std::size_t) { return 3; }));
}

TEST_F(Output, AStreamPrintsEachKindOfValue) {
  const auto kernel = [](const sycl::stream& out, sycl::id<1> i) {
    const sycl::int3 values(1, -2, 3);
    out << "a longer text " << 'c' << ' ' << true << ' ' << -5 << ' ' << UINT64_MAX << ' ' << 0.25F
        << ' ' << sycl::half(2) << ' ' << values << ' ' << values.swizzle<2, 0>() << ' ' << i
        << sycl::range(4, 5);
  };
  EXPECT_EQ(streamed_by(1, kernel),
            "a longer text c true -5 18446744073709551615 0.25 2 1, -2, 3 3, 1 {0}{4, 5}");
}

TEST_F(Output, ManipulatorsLastUntilTheNextFlush) {
  const auto kernel = [](const sycl::stream& out, sycl::id<1>) {
    out << sycl::hex << sycl::showbase << 255 << ' ' << short{-1} << sycl::endl;
    out << 255 << sycl::fixed << sycl::setprecision(2) << sycl::setw(6) << 1.0 << 7 << sycl::flush;
    out << ' ' << 1.0;
  };
  EXPECT_EQ(streamed_by(1, kernel), "0xff 0xffff\n255  1.00     7 1");
}

TEST_F(Output, WorkItemsNeverMixTheirOutput) {
  std::string expected;
  for (int i = 0; i < 100; ++i) expected += "item " + std::to_string(i) + ";";
  const auto kernel = [](const sycl::stream& out, sycl::id<1> i) { out << "item " << i[0] << ';'; };
  EXPECT_EQ(streamed_by(100, kernel), expected);
}

TEST_F(Output, AFullStreamDropsTheRestAndSaysSo) {
  const auto kernel = [](const sycl::stream& out, sycl::id<1>) { out << 'x'; };
  testing::internal::CaptureStderr();
  const std::size_t printed = streamed_by(100000, kernel, 16).size();
  EXPECT_NE(testing::internal::GetCapturedStderr().find("of its 100000 values"), std::string::npos);
  EXPECT_GE(printed, 16U);
  EXPECT_LT(printed, 1000U);
}

TEST_F(Output, StreamsAreEqualOnlyToTheirCopies) {
  queue.submit([](sycl::handler& group) {
    const sycl::stream first(64, 16, group), second(64, 16, group), copy = first;
    EXPECT_TRUE(first == copy && first != second);
    EXPECT_EQ(std::hash<sycl::stream>()(first), std::hash<sycl::stream>()(copy));
    EXPECT_EQ(first.size(), 64U);
    EXPECT_EQ(first.get_work_item_buffer_size(), 16U);
  });
}

} // namespace
