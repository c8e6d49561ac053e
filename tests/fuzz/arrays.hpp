// The memory of one random kernel, twice: for its run on the host, and for its run on the device.
#pragma once

#include <sycl/sycl.hpp>

#include <deque>
#include <map>

enum class Side : std::uint8_t { host, device };

enum class Contents : std::uint8_t {
  integers, ///< Random bits, and the edges of each width.
  floats,   ///< With NaN, infinities, denormals and both zeros.
  doubles,
  zeros,
  permutation, ///< Of `unsigned` indices.
};

enum class Placement : std::uint8_t {
  any,     ///< Any kind of USM, alone in its allocation or not, aligned or not.
  buffer,  ///< Of `unsigned`.
  watched, ///< The host reads it while the kernel runs.
  flag,    ///< The same, and its final value is left to chance.
  far,     ///< It reaches both ways from its pointer, and again 2 GiB and 4 GiB further on.
};

struct ArrayRequest {
  std::string name;
  std::size_t count, element_size;
  Contents contents;
  Placement placement;
};

/// An array comes to be when the host's run first asks for it. All that is random about it follows
/// from the seed and its name, so it stays the same while other arrays are taken out of a kernel.
class Arrays {
public:
  /// Unless `executes`, the device only compiles kernels, and gets no data.
  Arrays(sycl::queue& queue, std::uint64_t seed, bool executes);
  Arrays(const Arrays&) = delete;
  Arrays& operator=(const Arrays&) = delete;
  ~Arrays();

  void* pointer(Side side, const ArrayRequest& request);
  sycl::accessor<unsigned> accessor(const std::string& name, sycl::handler& commands);
  /// Whether two names stand for one array this time.
  bool is_alias(const std::string& name) const;
  /// A distance in elements that takes the array's pointer into another array, or to nowhere.
  std::ptrdiff_t shift(Side side, const ArrayRequest& request);

  /// A copy of an object in some kind of USM, which lives as long as the arrays.
  const void* store(const void* object, std::size_t bytes);

  /// Gives the device the contents that the host started with.
  void upload();
  /// Describes the first place where the two sides differ. Empty if there is none.
  std::string difference();

private:
  /// Bytes that both sides have: an array with its margins, or a third of a far array.
  struct Stretch {
    std::string name;
    std::size_t element_size = 1;
    std::size_t lead = 0; ///< The bytes before the array's pointer.
    Placement placement = Placement::any;
    std::vector<std::byte> initial, storage;
    std::byte *host = nullptr, *device = nullptr;
    std::optional<sycl::buffer<unsigned>> buffer;
  };

  std::uint64_t seed_of(const std::string& name) const;
  Stretch& add(const ArrayRequest& request);
  Stretch& add_far(const ArrayRequest& request);
  void allocate();

  sycl::queue& queue_;
  const std::uint64_t seed_;
  const bool executes_;
  std::deque<Stretch> stretches_;
  std::map<std::string, Stretch*> by_name_;
  std::vector<std::function<void()>> releases_;
  bool is_allocated_ = false;
};
