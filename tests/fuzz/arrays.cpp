#include "arrays.hpp"

#include <cstring>
#include <numeric>
#include <random>

#include <sys/mman.h>
#include <unistd.h>

namespace {

using Random = std::mt19937_64;

/// Follows each array, and shows a store past its end.
constexpr std::size_t margin = 64;
constexpr std::size_t far_step = std::size_t{1} << 31, far_reach = 64 << 20;
constexpr std::size_t far_bytes = 2 * far_step + 2 * far_reach;

std::size_t round_up(std::size_t bytes, std::size_t unit) {
  return (bytes + unit - 1) / unit * unit;
}

std::byte* map_pages(std::size_t bytes) {
  void* pages = mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (pages == MAP_FAILED) throw std::bad_alloc();
  return static_cast<std::byte*>(pages);
}

template <typename T, typename Next> void generate(std::byte* begin, std::byte* end, Next next) {
  for (std::byte* at = begin; at < end; at += sizeof(T)) {
    const T value = next();
    std::memcpy(at, &value, std::min<std::size_t>(sizeof value, end - at));
  }
}

std::uint32_t integer(Random& random) {
  constexpr std::uint32_t edges[] = {0, 0, 1, 2, 0x7f, 0x80, 0x7fffffff, 0x80000000, ~0U, ~1U};
  const std::uint64_t bits = random();
  return bits % 8 == 0 ? edges[(bits >> 8) % std::size(edges)] : bits >> 32;
}

template <typename T> T real(Random& random) {
  using Limits = std::numeric_limits<T>;
  constexpr T edges[] = {0,
                         1,
                         Limits::infinity(),
                         Limits::quiet_NaN(),
                         Limits::max(),
                         Limits::min(),
                         Limits::denorm_min()};
  const std::uint64_t bits = random();
  const T magnitude = bits % 4 == 0 ? edges[(bits >> 8) % std::size(edges)] : T(bits >> 40) / 4096;
  return bits & 16 ? -magnitude : magnitude;
}

void fill(std::byte* begin, std::byte* end, Contents contents, Random& random) {
  switch (contents) {
  case Contents::integers:
    return generate<std::uint32_t>(begin, end, [&] { return integer(random); });
  case Contents::floats: return generate<float>(begin, end, [&] { return real<float>(random); });
  case Contents::doubles: return generate<double>(begin, end, [&] { return real<double>(random); });
  case Contents::zeros: return std::fill(begin, end, std::byte{});
  case Contents::permutation: {
    std::vector<unsigned> order((end - begin) / sizeof(unsigned));
    std::iota(order.begin(), order.end(), 0);
    // Long contiguous pieces are what an optimizer may guess at.
    std::shuffle(order.begin(), order.begin() + order.size() / (1 + random() % 2), random);
    std::memcpy(begin, order.data(), end - begin);
  }
  }
}

/// Only the pages that are touched take memory on a CPU. Its host USM never gets columns, which
/// would touch them all.
std::byte* allocate_far(sycl::queue& queue) {
  const auto kind = queue.get_backend() != sycl::backend::ext_cliffless_cpu
                        ? sycl::usm::alloc::device
                        : sycl::usm::alloc::host;
  auto* memory = sycl::malloc<std::byte>(far_bytes, queue, kind);
  if (!memory) throw std::bad_alloc();
  return memory;
}

} // namespace

Arrays::Arrays(sycl::queue& queue, std::uint64_t seed, bool executes)
    : queue_(queue), seed_(seed), executes_(executes) {}

Arrays::~Arrays() {
  for (const auto& release : releases_) release();
}

std::uint64_t Arrays::seed_of(const std::string& name) const {
  return Random(seed_ ^ std::hash<std::string>()(name))();
}

Arrays::Stretch& Arrays::add(const ArrayRequest& request) {
  Random random(seed_of(request.name));
  Stretch& stretch = stretches_.emplace_back();
  stretch.name = request.name;
  stretch.element_size = request.element_size;
  stretch.placement = request.placement;
  stretch.lead = random() % 6 == 0 ? request.element_size * (1 + random() % 7) : 0;
  const std::size_t end = stretch.lead + request.count * request.element_size;
  stretch.initial.resize(end + margin, std::byte{0x5a});
  fill(&stretch.initial[stretch.lead], &stretch.initial[end], request.contents, random);
  stretch.storage = stretch.initial;
  stretch.host = stretch.storage.data();
  return stretch;
}

Arrays::Stretch& Arrays::add_far(const ArrayRequest& request) {
  static std::byte* const host = map_pages(far_bytes);
  static std::byte* const device = executes_ ? allocate_far(queue_) : host;
  Random random(seed_of(request.name));
  const std::size_t reach = request.count * request.element_size;
  if (reach > far_reach) throw std::length_error("a far array is too long");
  for (const std::size_t start : {2 * far_step, far_step, std::size_t{0}}) {
    Stretch& stretch = stretches_.emplace_back();
    stretch.name = request.name + " + " + std::to_string(start >> 30) + " GiB";
    stretch.element_size = request.element_size;
    stretch.placement = Placement::far;
    stretch.lead = reach;
    stretch.initial.resize(2 * reach);
    fill(stretch.initial.data(), stretch.initial.data() + 2 * reach, request.contents, random);
    stretch.host = host + far_reach + start - reach;
    stretch.device = device + far_reach + start - reach;
    std::copy(stretch.initial.begin(), stretch.initial.end(), stretch.host);
  }
  return stretches_.back();
}

void* Arrays::pointer(Side side, const ArrayRequest& request) {
  Stretch*& stretch = by_name_[request.name];
  if (!stretch) stretch = request.placement == Placement::far ? &add_far(request) : &add(request);
  return (side == Side::host ? stretch->host : stretch->device) + stretch->lead;
}

sycl::accessor<unsigned> Arrays::accessor(const std::string& name, sycl::handler& commands) {
  Stretch& stretch = *by_name_.at(name);
  const std::size_t lead = stretch.lead / sizeof(unsigned);
  sycl::buffer<unsigned>& buffer = stretch.buffer.value();
  return {buffer, commands, sycl::range(buffer.size() - lead), sycl::id(lead)};
}

bool Arrays::is_alias(const std::string& name) const { return seed_of(name) % 2 == 0; }

std::ptrdiff_t Arrays::shift(Side side, const ArrayRequest& request) {
  if (side == Side::host) return 0;
  Random random(seed_of("shift of " + request.name));
  const Stretch& other = stretches_[random() % stretches_.size()];
  if (random() % 4 == 0 || !other.device) return std::ptrdiff_t(random()) >> (26 + random() % 38);
  const std::byte* target =
      other.device + (random() % 3 == 0 ? 0 : random() % other.initial.size());
  return (static_cast<std::byte*>(pointer(side, request)) - target) /
         std::ptrdiff_t(request.element_size);
}

const void* Arrays::store(const void* object, std::size_t bytes) {
  using sycl::usm::alloc;
  const std::array kinds{alloc::device, alloc::host, executes_ ? alloc::shared : alloc::device};
  void* copy = sycl::malloc(bytes, queue_, kinds[(seed_ + releases_.size()) % kinds.size()]);
  releases_.emplace_back([this, copy] { sycl::free(copy, queue_); });
  // The other queue is in the middle of a submission.
  sycl::queue(queue_.get_context(), queue_.get_device()).memcpy(copy, object, bytes).wait();
  return copy;
}

void Arrays::allocate() {
  const bool has_own_memory = queue_.get_backend() != sycl::backend::ext_cliffless_cpu;
  const std::size_t page = sysconf(_SC_PAGESIZE);
  std::vector<Stretch*> together;
  const auto place = [&](const std::vector<Stretch*>& stretches, sycl::usm::alloc kind) {
    std::size_t bytes = 0;
    for (const Stretch* stretch : stretches) bytes += round_up(stretch->initial.size(), 64);
    // On a CPU, only USM with pages of its own gets columns.
    if (!has_own_memory && std::getenv("CLIFFLESS_LAYOUT"))
      bytes = std::max<std::size_t>(bytes, 2 << 20);
    auto* memory =
        sycl::malloc<std::byte>(bytes, queue_, executes_ ? kind : sycl::usm::alloc::device);
    releases_.emplace_back([this, memory] { sycl::free(memory, queue_); });
    for (Stretch* stretch : stretches)
      stretch->device = std::exchange(memory, memory + round_up(stretch->initial.size(), 64));
  };
  // In memory that SYCL knows nothing of, where a load past the end is a fault.
  const auto place_before_guard = [&](Stretch& stretch) {
    stretch.initial.resize(stretch.initial.size() - margin);
    const std::size_t bytes = round_up(stretch.initial.size(), page);
    std::byte* pages = map_pages(bytes + page);
    mprotect(pages + bytes, page, PROT_NONE);
    releases_.emplace_back([=] { munmap(pages, bytes + page); });
    stretch.device = pages + bytes - stretch.initial.size();
  };

  const bool is_guarded = !has_own_memory && seed_ % 8 == 0;
  for (Stretch& stretch : stretches_) {
    const std::uint64_t choice = seed_of("place of " + stretch.name) % 8;
    if (stretch.placement == Placement::buffer)
      stretch.buffer.emplace(sycl::range(stretch.initial.size() / sizeof(unsigned)));
    else if (stretch.placement == Placement::watched || stretch.placement == Placement::flag)
      place({&stretch}, sycl::usm::alloc::host);
    else if (stretch.placement == Placement::far)
      continue;
    else if (is_guarded)
      place_before_guard(stretch);
    else if (choice == 0)
      together.push_back(&stretch);
    else
      place({&stretch}, choice < 4 ? sycl::usm::alloc::shared : sycl::usm::alloc::device);
  }
  if (!together.empty()) place(together, sycl::usm::alloc::device);
}

void Arrays::upload() {
  if (!std::exchange(is_allocated_, true)) allocate();
  if (!executes_) return;
  for (Stretch& stretch : stretches_) {
    const std::vector<std::byte>& bytes = stretch.initial;
    if (stretch.buffer)
      std::memcpy(stretch.buffer->get_host_access().get_pointer(), bytes.data(), bytes.size());
    else if (sycl::get_pointer_type(stretch.device, queue_.get_context()) ==
             sycl::usm::alloc::device)
      queue_.memcpy(stretch.device, bytes.data(), bytes.size()).wait_and_throw();
    else
      std::memcpy(stretch.device, bytes.data(), bytes.size());
  }
}

std::string Arrays::difference() {
  for (Stretch& stretch : stretches_) {
    if (stretch.placement == Placement::flag) continue;
    std::vector<std::byte> got(stretch.initial.size());
    if (stretch.buffer)
      std::memcpy(got.data(), stretch.buffer->get_host_access().get_pointer(), got.size());
    else
      queue_.memcpy(got.data(), stretch.device, got.size()).wait_and_throw();
    if (std::memcmp(got.data(), stretch.host, got.size()) == 0) continue;
    const auto [wrong, right] = std::mismatch(got.begin(), got.end(), stretch.host);
    const std::ptrdiff_t offset = wrong - got.begin() - stretch.lead;
    return stretch.name + "[" + std::to_string(offset / std::ptrdiff_t(stretch.element_size)) +
           "] has a byte " + std::to_string(int(*wrong)) + " for " + std::to_string(int(*right));
  }
  return {};
}
