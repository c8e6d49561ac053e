// Two ranks of a real MPI, each with a fake device. A large message goes by process_vm_readv, which
// fails on a page that the device has.
#include "fake_device.hpp"

#include <dlfcn.h>
#include <gtest/gtest.h>
#include <mpi.h>

#include <numeric>

namespace fake {
namespace {

using namespace cliffless;

constexpr int words = 50'000;

class TwoRanks : public testing::Test {
protected:
  TwoRanks() {
    MPI_Comm_rank(world, &rank);
    peer = 1 - rank;
    out = queue.computed(2 * words, 10 + rank);
    in = queue.computed(2 * words, 0);
  }
  ~TwoRanks() override {
    queue.free(out);
    queue.free(in);
  }

  /// Checks that the device finds these runs at the start of `in`, and zeros after them.
  void expect_runs(std::initializer_list<std::pair<int, Word>> runs) {
    std::vector<Word> expected, seen(2 * words);
    for (const auto& [length, value] : runs) expected.insert(expected.end(), length, value);
    expected.resize(seen.size());
    queue.wait(queue.add(in, 0, seen.size()));
    std::copy_n(as_seen_by_device(in), seen.size(), seen.begin());
    EXPECT_TRUE(seen == expected);
    queue.wait(queue.fill(in, 0, seen.size()));
    // The device takes this back too.
    queue.add(out, 0, seen.size());
  }
  void expect_message() { expect_runs({{words, 10 + peer}}); }

  /// Begins an exchange with the peer.
  void post() {
    MPI_Irecv(in, words, word, peer, 0, world, &requests[0]);
    MPI_Isend(out, words, word, peer, 0, world, &requests[1]);
  }

  /// Every `stride`th word, up to `words`.
  MPI_Datatype column(int stride) {
    MPI_Datatype type = MPI_DATATYPE_NULL;
    MPI_Type_vector(words / stride, 1, stride, word, &type);
    MPI_Type_commit(&type);
    return type;
  }

  MPI_Comm world = MPI_COMM_WORLD;
  MPI_Datatype word = MPI_UINT32_T;
  int rank = 0, peer = 0;
  Queue queue;
  Word *out, *in;
  MPI_Request requests[2] = {};
};
static_assert(std::is_same_v<Word, std::uint32_t>);

class Staged : public TwoRanks {
  void TearDown() override {
    EXPECT_EQ(shared::remarks(), std::vector<std::string>());
    EXPECT_NE(as_seen_by_device(in), in);
  }
};

TEST_F(Staged, BlockingMessagesCarryWhatTheDeviceComputed) {
  for (const int sender : {0, 1})
    if (rank == sender)
      MPI_Ssend(out, words, word, peer, 0, world);
    else
      MPI_Recv(in, words, word, peer, 0, world, MPI_STATUS_IGNORE);
  expect_message();
  MPI_Sendrecv(out, words, word, peer, 0, in, words, word, peer, 0, world, MPI_STATUS_IGNORE);
  expect_message();
  queue.fill(in, 10 + rank, words);
  MPI_Sendrecv_replace(in, words, word, peer, 0, peer, 0, world, MPI_STATUS_IGNORE);
  expect_message();
}

TEST_F(Staged, AShortMessageLeavesTheRestOfItsBuffer) {
  queue.fill(in, 7, words);
  MPI_Status status;
  MPI_Sendrecv(out, 100, word, peer, 0, in, words, word, peer, 0, world, &status);
  int count = 0;
  MPI_Get_count(&status, word, &count);
  EXPECT_EQ(count, 100);
  expect_runs({{100, 10 + peer}, {words - 100, 7}});
}

TEST_F(Staged, NothingMovesForTheEndOfALine) {
  traffic.reset();
  MPI_Sendrecv(out, words, word, MPI_PROC_NULL, 0, in, words, word, MPI_PROC_NULL, 0, world,
               MPI_STATUS_IGNORE);
  EXPECT_EQ(traffic.down, 0U);
}

TEST_F(Staged, EachWayToEndARequestDeliversItsData) {
  int flag = 0, index = 0, indices[2];
  const auto is_pending = [&] {
    return requests[0] != MPI_REQUEST_NULL || requests[1] != MPI_REQUEST_NULL;
  };
  const auto oldest = [&] { return &requests[requests[0] == MPI_REQUEST_NULL]; };
  const std::function<void()> ways[] = {
      [&] { MPI_Wait(oldest(), MPI_STATUS_IGNORE); },
      [&] { MPI_Test(oldest(), &flag, MPI_STATUS_IGNORE); },
      [&] { MPI_Waitall(2, requests, MPI_STATUSES_IGNORE); },
      [&] { MPI_Testall(2, requests, &flag, MPI_STATUSES_IGNORE); },
      [&] { MPI_Waitany(2, requests, &index, MPI_STATUS_IGNORE); },
      [&] { MPI_Testany(2, requests, &index, &flag, MPI_STATUS_IGNORE); },
      [&] { MPI_Waitsome(2, requests, &index, indices, MPI_STATUSES_IGNORE); },
      [&] { MPI_Testsome(2, requests, &index, indices, MPI_STATUSES_IGNORE); },
  };
  for (const auto& way : ways) {
    // The receive is still pending when its call returns.
    MPI_Irecv(in, words, word, peer, 0, world, &requests[0]);
    MPI_Barrier(world);
    MPI_Isend(out, words, word, peer, 0, world, &requests[1]);
    while (is_pending()) way();
    expect_message();
  }
}

TEST_F(Staged, DataIsThereOnceTheStatusSaysSoAndAFreedSendStillArrives) {
  post();
  MPI_Request_free(&requests[1]);
  EXPECT_EQ(requests[1], MPI_REQUEST_NULL);
  for (int is_complete = 0; !is_complete;)
    MPI_Request_get_status(requests[0], &is_complete, MPI_STATUS_IGNORE);
  expect_message();
  MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
  expect_runs({});
  MPI_Barrier(world);
}

TEST_F(Staged, KernelsMayWriteBesideAPendingMessage) {
  post();
  queue.add(in + words, 5, words);
  queue.add(out + words, 5, words);
  MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
  expect_runs({{words, 10 + peer}, {words, 5}});
}

TEST_F(Staged, KernelsMayWriteInTheGapsOfAPendingMessage) {
  MPI_Irecv(in, 1, column(2), peer, 0, world, &requests[0]);
  queue.add(in + 1, 5, 1);
  MPI_Barrier(world);
  MPI_Send(out, words / 2, word, peer, 0, world);
  MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
  const Word theirs = 10 + peer;
  EXPECT_EQ(std::vector(in, in + 4), (std::vector<Word>{theirs, 5, theirs, 0}));
  EXPECT_EQ(std::count(in, in + 2 * words, theirs), words / 2);
}

TEST_F(Staged, AbsoluteAddressesAreFollowed) {
  MPI_Aint address = 0;
  MPI_Get_address(out, &address);
  MPI_Datatype type = MPI_DATATYPE_NULL;
  MPI_Type_create_hindexed(1, &words, &address, word, &type);
  MPI_Type_commit(&type);
  MPI_Sendrecv(MPI_BOTTOM, 1, type, peer, 0, in, words, word, peer, 0, world, MPI_STATUS_IGNORE);
  expect_message();
}

TEST_F(Staged, ReductionsAndBroadcasts) {
  MPI_Allreduce(out, in, words, word, MPI_SUM, world);
  MPI_Iallreduce(MPI_IN_PLACE, in, words, word, MPI_SUM, world, &requests[0]);
  MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
  expect_runs({{words, 42}});
  MPI_Reduce(out, in, words, word, MPI_SUM, 1, world);
  expect_runs({{words, rank == 1 ? 21 : 0}});
  MPI_Scan(out, in, words, word, MPI_SUM, world);
  expect_runs({{words, rank == 1 ? 21 : 10}});
  MPI_Bcast(rank == 1 ? out : in, words, word, 1, world);
  expect_runs({{words, rank == 0 ? 11 : 0}});
}

TEST_F(Staged, CollectivesWithABlockForEachRank) {
  // Only the root's type for the whole has a meaning.
  MPI_Datatype of_root = rank == 0 ? word : MPI_DATATYPE_NULL;
  MPI_Gather(out, words, word, in, words, of_root, 0, world);
  expect_runs({{words, rank == 0 ? 10 : 0}, {words, rank == 0 ? 11 : 0}});
  MPI_Allgather(out, words, word, in, words, word, world);
  expect_runs({{words, 10}, {words, 11}});

  queue.add(out + words, 100, words);
  MPI_Scatter(out, words, of_root, in, words, word, 0, world);
  expect_runs({{words, 10 + 100 * rank}});
  MPI_Alltoall(out, words, word, in, words, word, world);
  expect_runs({{words, 10 + 100 * rank}, {words, 11 + 100 * rank}});
}

TEST_F(Staged, CollectivesWithUnevenBlocks) {
  const int counts[] = {words, 20'000}, offsets[] = {30'000, 5};
  const auto expect_both = [&] { expect_runs({{5, 0}, {20'000, 11}, {9995, 0}, {words, 10}}); };
  MPI_Allgatherv(out, counts[rank], word, in, counts, offsets, word, world);
  expect_both();
  for (const int root : {0, 1})
    MPI_Gatherv(out, counts[rank], word, in, counts, offsets, word, root, world);
  expect_both();
  const int own_counts[] = {counts[rank], counts[rank]}, zeros[] = {0, 0};
  MPI_Alltoallv(out, own_counts, zeros, word, in, counts, offsets, word, world);
  expect_both();
  MPI_Scatterv(out, counts, offsets, word, in, counts[rank], word, 0, world);
  expect_runs({{counts[rank], 10}});
}

class Fallback : public TwoRanks {
protected:
  void expect_cause(const std::string& cause) {
    EXPECT_EQ(shared::remarks(), std::vector{"shared memory is pinned host memory: " + cause});
    EXPECT_EQ(as_seen_by_device(in), in);
  }
};

TEST_F(Fallback, ACallThatIsNotStagedCausesIt) {
  MPI_Irecv(in, words, word, peer, 0, world, &requests[0]);
  MPI_Barrier(world);
  EXPECT_TRUE(shared::remarks().empty());
  // Its last argument is on the stack.
  MPI_Send_init(out, words, word, peer, 0, world, &requests[1]);
  expect_cause("the program calls MPI_Send_init");
  MPI_Start(&requests[1]);
  MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
  expect_message();
}

TEST_F(Fallback, ALibraryThatIsLoadedAfterItCanEndAnEarlierRequest) {
  MPI_Irecv(in, words, word, peer, 0, world, &requests[0]);
  MPI_Barrier(world);
  MPI_Send_init(out, words, word, peer, 0, world, &requests[1]);
  expect_cause("the program calls MPI_Send_init");
  MPI_Start(&requests[1]);
  void* plugin = dlopen(PLUGINS "/libends_requests.so", RTLD_NOW);
  ASSERT_NE(plugin, nullptr) << dlerror();
  // A program that calls dlsym itself would fall back from the start.
  const auto look_up =
      reinterpret_cast<void* (*)(void*, const char*)>(dlvsym(RTLD_DEFAULT, "dlsym", "GLIBC_2.2.5"));
  reinterpret_cast<int (*)(int, MPI_Request*)>(look_up(plugin, "plugin_wait"))(2, requests);
  expect_message();
}

TEST_F(Fallback, AThinTypeCausesIt) {
  MPI_Sendrecv(out, 1, column(100), peer, 0, in, words, word, peer, 0, world, MPI_STATUS_IGNORE);
  expect_cause("the program gives MPI data that is scattered thinly");
  expect_runs({{words / 100, 10 + peer}});
}

} // namespace
} // namespace fake

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  testing::InitGoogleTest(&argc, argv);
  const int status = RUN_ALL_TESTS();
  MPI_Finalize();
  return status;
}
