#include "fake_device.hpp"

#include <sycl/buffer.hpp>
#include <sycl/usm.hpp>

#include <gtest/gtest.h>

#include <latch>
#include <random>

namespace {

using Buffer = sycl::buffer<int>;

class Buffers : public testing::Test {
protected:
  static constexpr std::size_t size = 128;

  void SetUp() override { fake::reset_counters(); }

  static sycl::event add(sycl::queue& queue, Buffer& buffer, int amount) {
    return queue.submit([&](sycl::handler& group) {
      const sycl::accessor data(buffer, group);
      group.parallel_for(data.size(), [=](sycl::id<1> i) { data[i] += amount; });
    });
  }

  /// Where a kernel finds the buffer.
  template <typename Tag>
  static const int* address_in_kernel(sycl::queue& queue, Buffer& buffer, Tag tag) {
    const int* address = nullptr;
    queue
        .submit([&](sycl::handler& group) {
          group.single_task(
              [&address, data = sycl::accessor(buffer, group, tag)] { address = &data[0]; });
        })
        .wait();
    return address;
  }

  sycl::queue far{fake::far_device()}, near{fake::near_device()};
  alignas(64) int aligned[size + 1] = {};
  int* const unaligned = aligned + 1;
};

TEST_F(Buffers, DataMovesOnceEachWayAndOnlyWhenNeeded) {
  {
    Buffer buffer(unaligned, size);
    EXPECT_EQ(fake::counters().uploads, 0);
    for (int i = 0; i < 5; ++i) add(far, buffer, 1);
    far.wait();
    EXPECT_EQ(fake::counters().downloads, 0);
  }
  EXPECT_EQ(unaligned[size - 1], 5);
  EXPECT_EQ(fake::counters().copied_bytes, 2 * size * sizeof(int));
}

TEST_F(Buffers, AReadLeavesBothCopiesValid) {
  {
    Buffer buffer(unaligned, size);
    add(far, buffer, 1);
    for (int i = 0; i < 3; ++i) {
      EXPECT_EQ(sycl::host_accessor(buffer, sycl::read_only)[0], 1);
      address_in_kernel(far, buffer, sycl::read_only);
    }
  }
  EXPECT_EQ(fake::counters().uploads, 1);
  EXPECT_EQ(fake::counters().downloads, 1);
}

TEST_F(Buffers, NoInitSkipsTheCopyOnlyIfTheAccessorCoversTheBuffer) {
  std::fill_n(aligned, size, 7);
  for (const std::size_t count : {size - 1, size}) {
    fake::reset_counters();
    Buffer buffer(aligned, size);
    far.submit([&](sycl::handler& group) {
      const sycl::accessor data(buffer, group, count, sycl::write_only, sycl::no_init);
      group.parallel_for(count, [=](sycl::id<1> i) { data[i] = 1; });
    });
    EXPECT_EQ(sycl::host_accessor(buffer)[size - 1], count == size ? 1 : 7);
    EXPECT_EQ(fake::counters().uploads, count == size ? 0 : 1);
  }
}

TEST_F(Buffers, ABufferWithoutContentsIsNotCopied) {
  Buffer buffer(size);
  address_in_kernel(far, buffer, sycl::read_write);
  EXPECT_EQ(fake::counters().copied_bytes, 0U);
}

TEST_F(Buffers, ANearDeviceReadsInPlaceAndWritesInPlaceIfAlignedOrAskedTo) {
  {
    Buffer buffer(unaligned, size);
    EXPECT_EQ(address_in_kernel(near, buffer, sycl::read_only), unaligned);
    EXPECT_NE(address_in_kernel(near, buffer, sycl::read_write), unaligned);
  }
  {
    Buffer buffer(aligned, size);
    EXPECT_EQ(address_in_kernel(near, buffer, sycl::read_write), aligned);
  }
  Buffer buffer(unaligned, size, sycl::property::buffer::use_host_ptr());
  EXPECT_EQ(address_in_kernel(near, buffer, sycl::read_write), unaligned);
}

TEST_F(Buffers, AHostAccessorBringsTheDataToTheProgramsMemoryWhereItThenStays) {
  Buffer buffer(unaligned, size);
  add(near, buffer, 1);
  EXPECT_EQ(&sycl::host_accessor(buffer)[0], unaligned);
  EXPECT_EQ(unaligned[size - 1], 1);
  EXPECT_EQ(address_in_kernel(near, buffer, sycl::read_write), unaligned);
}

TEST_F(Buffers, MemoryThatIsConstOrGetsNoWriteBackIsNeverWritten) {
  for (sycl::queue queue : {far, near}) {
    Buffer constant(static_cast<const int*>(aligned), size / 2),
        detached(aligned + size / 2, size / 2);
    detached.set_write_back(false);
    for (Buffer buffer : {constant, detached}) {
      add(queue, buffer, 1);
      EXPECT_EQ(sycl::host_accessor(buffer, sycl::read_only)[0], 1);
    }
  }
  EXPECT_EQ(std::count(aligned, aligned + size, 0), std::ptrdiff_t{size});
}

TEST_F(Buffers, AReaderAndAWriterInOneKernelSeeTheSameMemory) {
  Buffer buffer(unaligned, size);
  near.submit([&](sycl::handler& group) {
    const sycl::accessor in(buffer, group, sycl::read_only);
    const sycl::accessor out(buffer, group, sycl::write_only);
    group.single_task([=] {
      out[0] = 3;
      out[1] = in[0];
    });
  });
  EXPECT_EQ(sycl::host_accessor(buffer)[1], 3);
}

TEST_F(Buffers, APlaceholderFollowsItsBufferFromDeviceToDevice) {
  Buffer buffer(unaligned, size);
  const sycl::accessor data(buffer);
  const auto increment = [=] { ++data[0]; };
  for (sycl::queue queue : {far, near, sycl::queue(fake::far_device(1))}) {
    queue.submit([&](sycl::handler& group) {
      group.require(data);
      group.single_task(increment);
    });
    queue.submit([&](sycl::handler& group) {
      group.require(data);
      group.host_task(increment);
    });
  }
  EXPECT_EQ(sycl::host_accessor(buffer)[0], 6);
}

TEST_F(Buffers, AHostAccessorHoldsBackOnlyItsOwnSubBuffer) {
  Buffer buffer(aligned, size), front(buffer, 0, size / 2), back(buffer, size / 2, size / 2);
  {
    const sycl::host_accessor held(front);
    add(far, front, 1);
    add(far, back, 2).wait();
    EXPECT_EQ(fake::counters().launches, 1);
    held[0] = 10;
  }
  const sycl::host_accessor all(buffer);
  EXPECT_EQ(all[0], 11);
  EXPECT_EQ(all[size - 1], 2);
}

TEST_F(Buffers, ACommandWaitsForEveryHostAccessorOfOneThread) {
  Buffer buffer(aligned, size);
  {
    const sycl::host_accessor outer(buffer);
    sycl::host_accessor{buffer}[0] = 1;
    add(far, buffer, 1);
    outer[0] += 10;
  }
  EXPECT_EQ(sycl::host_accessor(buffer)[0], 12);
}

TEST_F(Buffers, ABufferWithoutHostMemoryDoesNotWaitForDeferredCommands) {
  std::latch gate(1);
  int seen = 0;
  {
    Buffer buffer(size);
    far.submit([&](sycl::handler& group) {
      group.host_task([&gate, data = sycl::accessor(buffer, group, sycl::write_only_host_task)] {
        gate.wait();
        data[0] = 4;
      });
    });
    far.submit([&](sycl::handler& group) {
      group.copy(sycl::accessor(buffer, group, 1, sycl::read_only), &seen);
    });
  }
  const int live = fake::counters().live_allocations;
  gate.count_down();
  far.wait();
  EXPECT_EQ(seen, 4);
  while (fake::counters().live_allocations > live - 2) std::this_thread::yield();
}

TEST_F(Buffers, UpdateHostReachesTheProgramsMemory) {
  for (sycl::queue queue : {far, near}) {
    unaligned[0] = 0;
    Buffer buffer(unaligned, size);
    add(queue, buffer, 1);
    queue.update_host(sycl::accessor(buffer)).wait();
    EXPECT_EQ(unaligned[0], 1);
  }
}

TEST_F(Buffers, LargeUnalignedMemoryIsUsedInPlaceUntilItIsWrittenAgain) {
  std::vector<int> values(100'001);
  {
    Buffer buffer(&values[1], values.size() - 1);
    add(near, buffer, 1).wait();
    EXPECT_EQ(fake::counters().copied_bytes, 0U);
    add(near, buffer, 2);
    EXPECT_NE(address_in_kernel(near, buffer, sycl::read_write), &values[1]);
  }
  EXPECT_EQ(values.back(), 3);
}

TEST_F(Buffers, AFailedCommandLeavesTheBufferAsItWas) {
  aligned[0] = 9;
  Buffer buffer(aligned, size);
  fake::set_devices_full(true);
  try {
    add(far, buffer, 1);
    ADD_FAILURE() << "the allocation did not fail";
  } catch (const sycl::exception& error) {
    EXPECT_EQ(error.code(), sycl::errc::memory_allocation);
    EXPECT_STREQ(error.what(), "the device is full");
  }
  fake::set_devices_full(false);
  fake::fail_next_launch();
  EXPECT_THROW(add(far, buffer, 1), sycl::exception);
  add(far, buffer, 1);
  EXPECT_EQ(sycl::host_accessor(buffer)[0], 10);
}

TEST_F(Buffers, TheProgramAndTheCommandsAlternateUnderAMutex) {
  std::mutex mutex;
  Buffer buffer(unaligned, size, sycl::property::buffer::use_mutex(mutex));
  for (sycl::queue queue : {far, far, near, far}) {
    std::unique_lock lock(mutex);
    const sycl::event added = add(queue, buffer, 1);
    unaligned[3] = 10 * unaligned[3] + 1;
    lock.unlock();
    added.wait();
  }
  const std::lock_guard lock(mutex);
  EXPECT_EQ(unaligned[3], 2222);
}

TEST_F(Buffers, TheProgramNeverSeesACommandHalfDoneUnderAMutex) {
  std::mutex mutex;
  {
    Buffer buffer(unaligned, size, sycl::property::buffer::use_mutex(mutex));
    for (int round = 0; round < 100; ++round) add(round % 3 == 0 ? far : near, buffer, 1);
    for (int seen = 0; seen < 50; std::this_thread::yield()) {
      const std::lock_guard lock(mutex);
      seen = unaligned[0];
      ASSERT_EQ(unaligned[size - 1], seen);
    }
  }
  EXPECT_EQ(unaligned[0], 100);
}

TEST_F(Buffers, AMutexIsFreeWhileItsCommandWaitsForOthers) {
  std::mutex mutex, other_mutex;
  int other_value = 0;
  Buffer buffer(unaligned, size, sycl::property::buffer::use_mutex(mutex)),
      other(&other_value, 1, sycl::property::buffer::use_mutex(other_mutex));
  std::latch submitted(1);
  sycl::queue queue(fake::far_device(), sycl::property::queue::in_order());
  queue.submit([&](sycl::handler& group) {
    group.host_task([&] {
      submitted.wait();
      const std::scoped_lock lock(other_mutex, mutex);
      other_value = 5;
    });
  });
  queue.submit([&](sycl::handler& group) {
    const sycl::accessor from(other, group, sycl::read_only);
    group.single_task([from, to = sycl::accessor(buffer, group)] { to[0] = from[0]; });
  });
  submitted.count_down();
  queue.wait();
  const std::scoped_lock lock(mutex);
  EXPECT_EQ(unaligned[0], 5);
}

TEST_F(Buffers, AThreadThatHoldsTheMutexMayWaitForItsCommands) {
  std::mutex mutex;
  const std::lock_guard lock(mutex);
  {
    Buffer buffer(unaligned, size, sycl::property::buffer::use_mutex(mutex));
    int expected = 0;
    for (sycl::queue queue : {far, near}) {
      add(queue, buffer, 1).wait();
      EXPECT_EQ(unaligned[3], expected += 1);

      add(far, buffer, 1);
      add(queue, buffer, 1);
      queue.wait();
      EXPECT_EQ(unaligned[3], expected += 2);

      add(queue, buffer, 1);
      add(queue, buffer, 1);
      EXPECT_EQ(sycl::host_accessor(buffer)[3], expected += 2);
    }
    add(far, buffer, 1);
  }
  EXPECT_EQ(unaligned[3], 11);
}

TEST_F(Buffers, AWaitForSomethingElseKeepsCommandsOutOfTheMutex) {
  std::mutex mutex;
  Buffer buffer(unaligned, size, sycl::property::buffer::use_mutex(mutex));
  const std::lock_guard lock(mutex);
  const sycl::event added = add(far, buffer, 1);
  for (int round = 0; round < 2000; ++round)
    near.submit([](sycl::handler& group) { group.host_task([] {}); }).wait();
  EXPECT_EQ(std::exchange(unaligned[3], 10), 0);
  added.wait();
  EXPECT_EQ(unaligned[3], 11);
}

TEST_F(Buffers, SubBuffersUnderOneMutexDoNotWaitForEachOther) {
  std::mutex mutex;
  Buffer buffer(unaligned, size, sycl::property::buffer::use_mutex(mutex));
  Buffer first(buffer, 0, 32), second(buffer, 32, 32);
  const sycl::host_accessor held(first);
  add(far, second, 1).wait();
  const std::lock_guard lock(mutex);
  EXPECT_EQ(held[31], 0);
  EXPECT_EQ(unaligned[32], 1);
}

TEST_F(Buffers, ACopyInAPendingHostTaskDoesNotPutOffTheWriteBack) {
  std::latch scope_ended(1);
  {
    Buffer buffer(unaligned, size), part(buffer, 32, 32);
    add(far, buffer, 1);
    far.submit([&](sycl::handler& group) {
      group.host_task([&scope_ended, buffer, part] { scope_ended.wait(); });
    });
  }
  EXPECT_EQ(unaligned[40], 1);
  unaligned[40] = 5;
  scope_ended.count_down();
  far.wait();
  EXPECT_EQ(unaligned[40], 5) << "it was written back twice";
}

TEST_F(Buffers, AHostTaskThatUsesItsCopyOfABufferIsAwaitedByTheScope) {
  std::vector<int> delivered;
  {
    Buffer buffer(unaligned, size);
    buffer.set_final_data(std::back_inserter(delivered));
    far.submit([&](sycl::handler& group) {
      const sycl::accessor data(buffer, group, sycl::read_write_host_task);
      group.host_task([=] { data[buffer.size() - 1] = 3; });
    });
    add(far, buffer, 1);
  }
  far.wait();
  ASSERT_EQ(delivered.size(), size);
  EXPECT_EQ(delivered.back(), 4);
}

TEST_F(Buffers, ABufferThatOnlyAHostTaskHasIsWrittenBackBeforeTheQueueIsIdle) {
  std::latch submitted(1);
  auto buffer = std::make_shared<Buffer>(unaligned, size);
  far.submit([&](sycl::handler& group) {
    const sycl::accessor data(*buffer, group, sycl::read_write_host_task);
    group.host_task([&submitted, data, buffer] {
      submitted.wait();
      data[0] = 3;
    });
  });
  add(far, *buffer, 1);
  buffer.reset();
  submitted.count_down();
  far.wait();
  EXPECT_EQ(unaligned[0], 4);
}

TEST_F(Buffers, RandomUsesOfSubBuffersAgreeWithASequentialModel) {
  constexpr std::size_t part = 32, parts = size / part;
  sycl::queue queues[] = {far, near, sycl::queue(fake::far_device(1)),
                          sycl::queue(fake::far_device(), sycl::property::queue::in_order())};
  std::mt19937 random(1); // NOLINT(bugprone-random-generator-seed): a failure must be repeatable.
  std::vector<int> model(size);
  {
    Buffer whole(unaligned, size);
    for (int step = 0; step < 3000; ++step) {
      const std::size_t first = random() % parts * part,
                        count = (1 + random() % (parts - first / part)) * part;
      Buffer buffer(whole, first, count);
      sycl::queue& queue = queues[random() % std::size(queues)];
      const auto begin = model.begin() + first, end = begin + count;
      switch (random() % 5) {
      case 0:
        add(queue, buffer, step);
        std::for_each(begin, end, [&](int& value) { value += step; });
        break;
      case 1:
        queue.fill(sycl::accessor(buffer), step);
        std::fill(begin, end, step);
        break;
      case 2:
        queue.submit([&](sycl::handler& group) {
          group.host_task(
              [data = sycl::accessor(buffer, group, sycl::read_write_host_task)] { ++data[0]; });
        });
        ++*begin;
        break;
      case 3:
        queue.submit([&](sycl::handler& group) {
          group.single_task([data = sycl::accessor(buffer, group, sycl::read_only),
                             expected = *begin] { EXPECT_EQ(data[0], expected); });
        });
        break;
      default:
        if (step % 4 == 0)
          ASSERT_TRUE(std::equal(begin, end, sycl::host_accessor(buffer, sycl::read_only).begin()));
      }
    }
  }
  EXPECT_TRUE(std::equal(model.begin(), model.end(), unaligned));
}

} // namespace
