// Kernels that reach their arrays through objects in USM, and all that may change those objects.
#include "support.hpp"

#include <cstring>
#include <random>

namespace {

using sycl::usm::alloc;
using Word = std::uint32_t;

struct Body {
  Word age, mass, others[2];
};

struct Population {
  Body* generations[2];
  Word current, count, visits;
};

struct World {
  Population* population;
  const Body* source;
  World* next; ///< May be null.
  Word step;
};

constexpr std::array kinds{alloc::device, alloc::shared, alloc::host};
/// USM that the host can reach gets columns only if it has pages of its own.
constexpr std::size_t body_count = (4 << 20) / sizeof(Body), busy_count = 1024;

const std::string keeps_loads = "loads its pointers itself";

class Objects : public testing::Test {
protected:
  ~Objects() override {
    queue.wait();
    for (void* block : blocks_) sycl::free(block, queue);
  }

  template <typename T> T* zeros(alloc kind, std::size_t count = 1) {
    T* block = sycl::malloc<T>(count, queue, kind);
    queue.memset(block, 0, count * sizeof(T)).wait();
    blocks_.push_back(block);
    return block;
  }

  template <typename T> T* stored(alloc kind, const T& value) {
    T* object = zeros<T>(kind);
    queue.copy(&value, object, 1).wait();
    return object;
  }

  template <typename T> T fetch(const T* address) {
    T value{};
    queue.copy(address, &value, 1).wait();
    return value;
  }

  /// Keeps the stream busy for some milliseconds.
  void delay(int rounds = 1'000'000) {
    queue.single_task([rounds, result = result_] {
      Word value = *result;
      for (int i = 0; i < rounds; ++i) value = (value ^ value >> 7) * 2654435761U + 1;
      *result = value;
    });
  }

  void grow(Population* population) {
    queue.parallel_for(
        busy_count, [=](std::size_t i) { ++population->generations[population->current][i].age; });
  }

  sycl::queue queue = in_order_queue();

private:
  std::vector<void*> blocks_;
  Word* const result_ = zeros<Word>(alloc::device);
};

TEST_F(Objects, ArraysBehindNestedObjectsOfAnyKindGetColumns) {
  for (std::size_t k = 0; k < kinds.size(); ++k) {
    Body* bodies = zeros<Body>(alloc::device, (22 + k) * body_count / 4);
    auto* population = stored(kinds[k], Population{{nullptr, bodies}, 1, busy_count, 0});
    const World* world = stored(kinds[k], World{population, nullptr, nullptr, 2});
    for (int round = 0; round < 3; ++round)
      queue.parallel_for(2 * busy_count, [=](std::size_t i) {
        const Population& all = *world->population;
        if (i < all.count) all.generations[all.current][i].age += world->step;
        if (world->next) world->next->population->generations[0][i].age = 0;
      });
    EXPECT_EQ(fetch(&bodies[busy_count - 1].age), 6U);
    EXPECT_EQ(fetch(&bodies[busy_count].age), 0U);
    EXPECT_TRUE(has_remark(std::to_string(22 + k) + " MiB keeps 4 of each")) << remarks();
  }
  EXPECT_FALSE(has_remark(keeps_loads)) << remarks();
}

TEST_F(Objects, AKernelMayCountInItsOwnObject) {
  Body* bodies = zeros<Body>(alloc::device, body_count);
  auto* population = stored(alloc::device, Population{{bodies, nullptr}, 0, 0, 0});
  delay();
  for (int round = 0; round < 3; ++round)
    queue.parallel_for(busy_count, [=](std::size_t i) {
      using Counter =
          sycl::atomic_ref<Word, sycl::memory_order::relaxed, sycl::memory_scope::device>;
      Counter(population->visits) += ++population->generations[0][i].age;
    });
  EXPECT_EQ(fetch(&population->visits), 6 * busy_count);
  EXPECT_FALSE(has_remark(keeps_loads)) << remarks();
}

TEST_F(Objects, AKernelSeesWhatItStoresThroughAnAlias) {
  Body* bodies = zeros<Body>(alloc::device, 2);
  auto* population = stored(alloc::shared, Population{{bodies, bodies}, 0, 0, 0});
  const World* world = stored(alloc::host, World{population, nullptr, nullptr, 0});
  queue.single_task([=] {
    world->population->generations[0] = bodies + 1;
    population->generations[0]->age = 7;
  });
  EXPECT_EQ(fetch(&bodies[1].age), 7U);
  EXPECT_TRUE(has_remark("it may change them itself")) << remarks();
}

TEST_F(Objects, LaunchesBehindAnUnfinishedWriterSeeItsPointerAndRegainColumns) {
  Body *first = zeros<Body>(alloc::device, body_count),
       *second = zeros<Body>(alloc::device, 25 * body_count / 4);
  auto* population = stored(alloc::device, Population{{first, nullptr}, 0, 0, 0});
  for (Body* bodies : {first, second}) {
    delay();
    queue.single_task([=] { population->generations[0] = bodies; });
    for (int round = 0; round < 8; ++round) grow(population);
    EXPECT_EQ(fetch(&bodies[5].age), 8U);
  }
  EXPECT_EQ(fetch(&first[5].age), 8U);
  EXPECT_TRUE(has_remark("25 MiB keeps 4 of each")) << remarks();
}

TEST_F(Objects, TheHostMayChangeAnObjectWhileAnEarlierKernelWaitsForIt) {
  if (!queue.get_device().has(sycl::aspect::usm_atomic_host_allocations)) GTEST_SKIP();
  using Flag = sycl::atomic_ref<Word, sycl::memory_order::seq_cst, sycl::memory_scope::system>;
  Body* bodies = zeros<Body>(alloc::device, 2 * busy_count);
  auto* population = stored(alloc::host, Population{{bodies, bodies + busy_count}, 0, 0, 0});
  Word* flag = zeros<Word>(alloc::host);
  // The first launch of some code on a GPU may wait for those that are running. So a first round
  // launches the same.
  for (const Word start : {1, 0}) {
    queue.wait();
    *flag = start;
    delay(start * 30'000'000);
    queue.parallel_for(4096, [=](std::size_t) {
      while (Flag(*flag).load() == 0) {
      }
    });
    grow(population);
    if (start == 0) population->current = 1;
    Flag(*flag).store(1);
  }
  EXPECT_EQ(fetch(&bodies[busy_count].age), 1U);
  EXPECT_TRUE(has_remark("may let the host change its objects")) << remarks();
}

/// Arrays and objects, on the device or in its model.
struct Memory {
  std::array<Body*, 3> arrays;
  std::array<Population*, 3> populations;
  std::array<World*, 3> worlds;
};

class RandomObjects : public Objects {
protected:
  RandomObjects() {
    for (std::size_t k = 0; k < kinds.size(); ++k) {
      device_.arrays[k] = zeros<Body>(kinds[k % 2], body_count);
      device_.populations[k] = zeros<Population>(kinds[k]);
      device_.worlds[k] = zeros<World>(kinds[k]);
      model_.arrays[k] = &bodies_[k * 2 * busy_count];
      model_.populations[k] = &populations_[k];
      model_.worlds[k] = &worlds_[k];
    }
    for (std::size_t k = 0; k < kinds.size(); ++k) replace_population(k), replace_world(k);
  }

  void play() {
    switch (below(16)) {
    case 0: return replace_population(below(3));
    case 1: return replace_world(below(3));
    case 2: return swap_generations();
    case 3: return redirect_itself();
    case 4: return observe();
    case 5: return below(4) == 0 ? delay() : queue.wait();
    case 6:
    case 7: return sum_ages();
    default: return advance();
    }
  }

  void observe() {
    for (std::size_t k = 0; k < kinds.size(); ++k) {
      std::vector<Body> seen(2 * busy_count);
      const bool is_direct = kinds[k % 2] == alloc::shared && below(2);
      queue.copy(device_.arrays[k], seen.data(), is_direct ? 0 : seen.size()).wait();
      const Body* bodies = is_direct ? device_.arrays[k] : seen.data();
      ASSERT_EQ(std::memcmp(bodies, model_.arrays[k], seen.size() * sizeof(Body)), 0);
      ASSERT_EQ(fetch(&device_.populations[k]->visits), model_.populations[k]->visits);
    }
  }

private:
  std::size_t below(std::size_t end) { return random_() % end; }

  /// Runs `make(memory)`, which is what a work-item does, on both sides.
  template <typename Make> void launch(std::size_t count, Make make) {
    queue.parallel_for(count, [work = make(device_)](std::size_t i) { work(i); });
    for (std::size_t i = 0; i < count; ++i) make(model_)(i);
  }

  /// Has the host, a host task, a copy or a kernel give an object a value.
  template <typename T> void assign(std::size_t k, T* object, const T& value) {
    const std::size_t way = below(kinds[k] == alloc::device ? 2 : 4);
    if (way == 0) queue.single_task([=] { *object = value; });
    if (way == 1)
      queue.memcpy(object, sources_.emplace_back(std::make_shared<T>(value)).get(), sizeof value);
    if (way == 2)
      queue.submit([&](sycl::handler& group) { group.host_task([=] { *object = value; }); });
    if (way == 3) queue.wait(), *object = value;
  }

  void replace_population(std::size_t k) {
    const std::size_t a = below(3), b = below(3), start = below(2) * below(busy_count);
    const auto current = Word(below(2)), count = Word(1 + below(busy_count));
    const auto value = [&](const Memory& memory) {
      return Population{{memory.arrays[a], memory.arrays[b] + start}, current, count, 0};
    };
    assign(k, device_.populations[k], value(device_));
    *model_.populations[k] = value(model_);
  }

  void replace_world(std::size_t k) {
    const std::size_t population = below(3), source = below(3), next = below(5);
    const auto step = Word(random_());
    const auto value = [&](const Memory& memory) {
      return World{memory.populations[population], memory.arrays[source],
                   next < 3 ? memory.worlds[next] : nullptr, step};
    };
    assign(k, device_.worlds[k], value(device_));
    *model_.worlds[k] = value(model_);
  }

  void advance() {
    launch(busy_count, [k = below(3)](const Memory& memory) {
      return [world = memory.worlds[k]](std::size_t i) {
        const Population& all = *world->population;
        const World& feeder = world->next ? *world->next : *world;
        if (i < all.count)
          all.generations[all.current][i].age += feeder.source[i].mass + world->step;
      };
    });
    // The two arrays are often one.
    launch(busy_count, [k = below(3)](const Memory& memory) {
      return [all = memory.populations[k], world = memory.worlds[k]](std::size_t i) {
        const Word before = world->source[i].mass;
        all->generations[0][i].mass = 3 * all->generations[0][i].age + 1;
        all->generations[0][i].mass += world->source[i].mass ^ before;
      };
    });
  }

  void swap_generations() {
    launch(1, [k = below(3), flips = below(2)](const Memory& memory) {
      return [flips, world = memory.worlds[k]](std::size_t) {
        Population& all = *world->population;
        all.current ^= flips;
        ++all.generations[all.current]->age;
      };
    });
  }

  /// The world that it changes may be the one that it then reads.
  void redirect_itself() {
    launch(1, [to = below(3), from = below(3), k = below(3)](const Memory& memory) {
      return [changed = memory.worlds[to], used = memory.worlds[from],
              population = memory.populations[k]](std::size_t) {
        changed->population = population;
        used->population->generations[1]->mass += 5;
      };
    });
  }

  void sum_ages() {
    const std::size_t k = below(3);
    queue.parallel_for(busy_count, sycl::reduction(&device_.populations[k]->visits, sycl::plus<>()),
                       [all = device_.populations[k]](sycl::id<1> i, auto& sum) {
                         sum += all->generations[all->current][i].age;
                       });
    Population& all = populations_[k];
    for (std::size_t i = 0; i < busy_count; ++i) all.visits += all.generations[all.current][i].age;
  }

  std::mt19937_64 random_{first_seed};
  Memory device_{}, model_{};
  std::vector<Body> bodies_ = std::vector<Body>(3 * 2 * busy_count);
  std::array<Population, 3> populations_{};
  std::array<World, 3> worlds_{};
  std::vector<std::shared_ptr<void>> sources_; ///< Of copies that may not have run yet.
};

TEST_F(RandomObjects, AgreeWithAPlainModel) {
  for (std::size_t done = 0; done < operation_count && !HasFailure(); ++done) play();
  observe();
  EXPECT_TRUE(has_remark("it may change them itself")) << remarks();
}

} // namespace
