#pragma once

#include <cliffless/output_log.hpp>
#include <sycl/half.hpp>
#include <sycl/handler.hpp>
#include <sycl/vec.hpp>

CLIFFLESS_BEGIN_SYCL

// clang-format off
#define CLIFFLESS_FOR_EACH_MANIPULATOR(X)                                                          \
  X(flush) X(dec) X(hex) X(oct) X(noshowbase) X(showbase) X(noshowpos) X(showpos) X(endl)          \
  X(fixed) X(scientific) X(hexfloat) X(defaultfloat)
// clang-format on

#define CLIFFLESS_ENUMERATOR(name) name,
enum class stream_manipulator { CLIFFLESS_FOR_EACH_MANIPULATOR(CLIFFLESS_ENUMERATOR) };
#undef CLIFFLESS_ENUMERATOR

#define CLIFFLESS_MANIPULATOR(name) inline constexpr auto name = stream_manipulator::name;
CLIFFLESS_FOR_EACH_MANIPULATOR(CLIFFLESS_MANIPULATOR)
#undef CLIFFLESS_MANIPULATOR
#undef CLIFFLESS_FOR_EACH_MANIPULATOR

namespace detail {

struct StreamSetting {
  cliffless::OutputRecord::Kind kind;
  int value;
};

/// Turns each type that a stream takes into records.
class StreamWriter {
  using Kind = cliffless::OutputRecord::Kind;

public:
  cliffless::OutputLog log;

  void write(stream_manipulator manipulator) const {
    append(Kind::manipulator, static_cast<std::uint64_t>(manipulator));
  }
  void write(StreamSetting setting) const {
    append(setting.kind, static_cast<std::uint64_t>(setting.value));
  }

  void write(const char* text) const {
    while (*text != 0) {
      std::uint64_t characters = 0;
      unsigned size = 0;
      for (; size < sizeof characters && *text != 0; ++size, ++text)
        characters |= std::uint64_t{static_cast<unsigned char>(*text)} << 8 * size;
      append(Kind::text, characters, size);
    }
  }
  void write(const volatile void* address) const {
    append(Kind::address, reinterpret_cast<std::uintptr_t>(address));
  }
  template <typename T, access::address_space Space, access::decorated Decorated>
  void write(const multi_ptr<T, Space, Decorated>& pointer) const {
    write(static_cast<const volatile void*>(pointer.get()));
  }

  void write(half number) const { write(static_cast<float>(number)); }
  void write(std::byte number) const { write(static_cast<unsigned>(number)); }
  template <typename T>
  std::enable_if_t<std::is_arithmetic_v<T> || (std::is_enum_v<T> && std::is_convertible_v<T, int>)>
  write(T number) const {
    if constexpr (std::is_same_v<T, bool>)
      write(number ? "true" : "false");
    else if constexpr (std::is_same_v<T, char>)
      append(Kind::text, static_cast<unsigned char>(number), 1);
    else if constexpr (std::is_same_v<T, float>)
      append(Kind::single_precision, sycl::bit_cast<std::uint32_t>(number));
    else if constexpr (std::is_floating_point_v<T>)
      append(Kind::double_precision, sycl::bit_cast<std::uint64_t>(static_cast<double>(number)));
    else
      append(std::is_signed_v<decltype(+number)> ? Kind::signed_integer : Kind::unsigned_integer,
             static_cast<std::uint64_t>(+number), sizeof number);
  }

  template <typename Vec, typename T, int N>
  void write(const VecInterface<Vec, T, N>& values) const {
    for (int i = 0; i < N; ++i) {
      if (i > 0) write(", ");
      if constexpr (std::is_same_v<T, char>)
        write(+static_cast<const Vec&>(values)[i]);
      else
        write(static_cast<const Vec&>(values)[i]);
    }
  }

  template <int D> void write(const id<D>& index) const { write_indices<D>(index); }
  template <int D> void write(const range<D>& extent) const { write_indices<D>(extent); }
  template <int D, bool WithOffset> void write(const item<D, WithOffset>& it) const {
    write_all("item(range: ", it.get_range(), ", id: ", it.get_id(), ')');
  }
  template <int D> void write(const nd_range<D>& extent) const {
    write_all("nd_range(global_range: ", extent.get_global_range(),
              ", local_range: ", extent.get_local_range(), ')');
  }
  template <int D> void write(const nd_item<D>& it) const {
    write_all("nd_item(global_id: ", it.get_global_id(), ", local_id: ", it.get_local_id(), ')');
  }
  template <int D> void write(const group<D>& work_group) const {
    write_all("group(id: ", work_group.get_group_id(),
              ", local_range: ", work_group.get_local_range(),
              ", group_range: ", work_group.get_group_range(), ')');
  }
  template <int D> void write(const h_item<D>& it) const {
    write_all("h_item(global_id: ", it.get_global_id(), ", local_id: ", it.get_local_id(), ')');
  }

private:
  template <typename... Parts> void write_all(const Parts&... parts) const { (write(parts), ...); }

  template <int D, typename Indices> void write_indices(const Indices& indices) const {
    for (int d = 0; d < D; ++d) write_all(d == 0 ? "{" : ", ", indices[d]);
    write('}');
  }

  static std::uint64_t work_item() noexcept {
    if (!__cliffless_on_device()) return 0;
    return (__cliffless_global_id(2) * __cliffless_global_range(1) + __cliffless_global_id(1)) *
               __cliffless_global_range(0) +
           __cliffless_global_id(0);
  }

  void append(Kind kind, std::uint64_t value, unsigned size = 0) const {
    std::uint64_t* count = log.count;
    if (__cliffless_on_device())
      count = static_cast<std::uint64_t*>(
          __cliffless_scoped(count, static_cast<int>(memory_scope::device)));
    const std::uint64_t place = __atomic_fetch_add(count, 1, __ATOMIC_RELAXED);
    if (place < log.capacity) log.records[place] = {value, work_item(), size, kind};
  }
};

} // namespace detail

inline detail::StreamSetting setprecision(int precision) {
  return {cliffless::OutputRecord::Kind::precision, precision};
}
inline detail::StreamSetting setw(int width) {
  return {cliffless::OutputRecord::Kind::width, width};
}

class CLIFFLESS_API stream {
public:
  stream(std::size_t total_buffer_size, std::size_t work_item_buffer_size, handler& group,
         const property_list& properties = {});

  std::size_t size() const noexcept { return size_; }
  std::size_t get_work_item_buffer_size() const { return work_item_size_; }
  std::size_t get_size() const { return size(); }
  std::size_t get_max_statement_size() const { return get_work_item_buffer_size(); }

  // No property applies to a stream.
  template <typename Property> bool has_property() const noexcept { return false; }
  template <typename Property> Property get_property() const {
    return property_list().get_property<Property>();
  }

  friend bool operator==(const stream& lhs, const stream& rhs) { return lhs.state_ == rhs.state_; }
  friend bool operator!=(const stream& lhs, const stream& rhs) { return !(lhs == rhs); }

  template <typename T>
  friend auto operator<<(const stream& out, const T& value)
      -> decltype(std::declval<detail::StreamWriter>().write(value), out) {
    out.writer_.write(value);
    return out; // NOLINT(bugprone-return-const-ref-from-parameter)
  }

private:
  friend struct detail::Internals;

  detail::StreamWriter writer_{};
  std::size_t size_, work_item_size_;
  std::uint64_t state_; ///< Unique in the process.
};

CLIFFLESS_END_SYCL

template <> struct std::hash<sycl::stream> : sycl::detail::HandleHash<sycl::stream> {};
