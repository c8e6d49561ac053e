// The members that a `vec` and its swizzles have in common.
#pragma once

#include <sycl/detail/array_operators.hpp>
#include <sycl/multi_ptr.hpp>
#include <sycl/rounding_mode.hpp>

#include <utility>

// X(name, index, available) for each name of an element of a vec of N.
// clang-format off
#define CLIFFLESS_FOR_EACH_VEC_ELEMENT(X)                                                          \
  X(x, 0, N <= 4) X(y, 1, N <= 4) X(z, 2, N <= 4) X(w, 3, N <= 4)                                  \
  X(r, 0, N == 4) X(g, 1, N == 4) X(b, 2, N == 4) X(a, 3, N == 4)                                  \
  X(s0, 0, true) X(s1, 1, true) X(s2, 2, true) X(s3, 3, true)                                      \
  X(s4, 4, true) X(s5, 5, true) X(s6, 6, true) X(s7, 7, true)                                      \
  X(s8, 8, true) X(s9, 9, true) X(sA, 10, true) X(sB, 11, true)                                    \
  X(sC, 12, true) X(sD, 13, true) X(sE, 14, true) X(sF, 15, true)
// clang-format on

CLIFFLESS_BEGIN_SYCL
namespace detail {

/// Three elements take the room of four.
constexpr int padded_length(int length) { return length == 3 ? 4 : length; }

/// The address in a pointer or a multi_ptr, or in what converts to a multi_ptr of that space.
template <typename T, addrspace Space, typename Pointer> T* raw_pointer(Pointer& pointer) {
  if constexpr (std::is_convertible_v<Pointer&, T*>)
    return pointer;
  else
    return multi_ptr<T, Space>(pointer).get();
}

/// `Self` provides `operator[]`, its storage as `elements_`, and `position(i)`: where in that
/// storage its element `i` is.
template <typename Self, typename T, int N> class VecInterface : public ArrayTag<Self> {
  static_assert(N == 1 || N == 2 || N == 3 || N == 4 || N == 8 || N == 16,
                "a vec has 1, 2, 3, 4, 8 or 16 elements");

public:
  using element_type = T;
  using value_type = T;

  static constexpr std::size_t size() noexcept { return N; }
  static constexpr std::size_t byte_size() noexcept { return sizeof(T) * padded_length(N); }
  static constexpr std::size_t get_count() noexcept { return size(); }
  static constexpr std::size_t get_size() noexcept { return byte_size(); }

  constexpr operator ScalarIfSingle<T, N>() const { return self()[0]; }

  template <typename U,
            typename = std::enable_if_t<N == 1 && !std::is_same_v<U, T> &&
                                        (std::is_scalar_v<U> || is_floating<U>)>,
            typename = decltype(static_cast<U>(std::declval<T>()))>
  constexpr explicit operator U() const {
    return static_cast<U>(self()[0]);
  }

  template <typename ConvertT, rounding_mode Mode = rounding_mode::automatic>
  vec<ConvertT, N> convert() const {
    return detail::elementwise<vec<ConvertT, N>>(
        [](T x) { return detail::convert_element<ConvertT, Mode>(x); }, self());
  }

  template <typename AsT> AsT as() const { return sycl::bit_cast<AsT>(vec<T, N>(self())); }

  template <addrspace Space = addrspace_generic, access::decorated = access::decorated::legacy,
            typename Pointer>
  void store(std::size_t offset, Pointer&& destination) const {
    T* to = detail::raw_pointer<T, Space>(destination);
    for (int i = 0; i < N; ++i) to[offset * N + i] = self()[i];
  }

  template <addrspace Space = addrspace_generic, access::decorated = access::decorated::legacy,
            typename Pointer>
  void load(std::size_t offset, const Pointer& source) {
    const T* from = detail::raw_pointer<const T, Space>(source);
    for (int i = 0; i < N; ++i) self()[i] = from[offset * N + i];
  }
  /// A const swizzle of a mutable vec can still write.
  template <addrspace Space = addrspace_generic, access::decorated = access::decorated::legacy,
            typename Pointer>
  void load(std::size_t offset, const Pointer& source) const {
    const T* from = detail::raw_pointer<const T, Space>(source);
    for (int i = 0; i < N; ++i) self()[i] = from[offset * N + i];
  }

  // The rest is for const objects too.
  // NOLINTBEGIN(bugprone-macro-repeated-side-effects, misc-redundant-expression)
#define CLIFFLESS_BOTH(member, ...)                                                                \
  member { __VA_ARGS__; }                                                                          \
  member const { __VA_ARGS__; }

#define CLIFFLESS_NAMED_ELEMENT(name, index, available)                                            \
  CLIFFLESS_BOTH(constexpr auto& name(),                                                           \
                 static_assert((index) < N && (available), "this vec has no element " #name);      \
                 return self()[index])
  CLIFFLESS_FOR_EACH_VEC_ELEMENT(CLIFFLESS_NAMED_ELEMENT)
#undef CLIFFLESS_NAMED_ELEMENT
  // NOLINTEND(bugprone-macro-repeated-side-effects, misc-redundant-expression)

  CLIFFLESS_BOTH(template <int... Indices> auto swizzle(),
                 static_assert(((Indices >= 0 && Indices < N) && ...),
                               "a swizzle's index is out of range");
                 return view<Indices...>(self().elements_))

  CLIFFLESS_BOTH(auto lo(), return half_view<0, 1>(self().elements_, Half()))
  CLIFFLESS_BOTH(auto hi(), return half_view<padded_length(N) / 2, 1>(self().elements_, Half()))
  CLIFFLESS_BOTH(auto even(), return half_view<0, 2>(self().elements_, Half()))
  CLIFFLESS_BOTH(auto odd(), return half_view<1, 2>(self().elements_, Half()))

#ifdef SYCL_SIMPLE_SWIZZLES
  // Every name of two to four letters from p, q, r and s. Level k extends a name to k letters.
#define CLIFFLESS_SWIZZLE(name, ...) CLIFFLESS_BOTH(auto name(), return swizzle<__VA_ARGS__>())
#define CLIFFLESS_LEVEL_4(p, q, r, s, name, ...)                                                   \
  CLIFFLESS_SWIZZLE(name, __VA_ARGS__)                                                             \
  CLIFFLESS_SWIZZLE(name##p, __VA_ARGS__, 0)                                                       \
  CLIFFLESS_SWIZZLE(name##q, __VA_ARGS__, 1)                                                       \
  CLIFFLESS_SWIZZLE(name##r, __VA_ARGS__, 2) CLIFFLESS_SWIZZLE(name##s, __VA_ARGS__, 3)
#define CLIFFLESS_LEVEL_3(p, q, r, s, name, ...)                                                   \
  CLIFFLESS_SWIZZLE(name, __VA_ARGS__)                                                             \
  CLIFFLESS_LEVEL_4(p, q, r, s, name##p, __VA_ARGS__, 0)                                           \
  CLIFFLESS_LEVEL_4(p, q, r, s, name##q, __VA_ARGS__, 1)                                           \
  CLIFFLESS_LEVEL_4(p, q, r, s, name##r, __VA_ARGS__, 2)                                           \
  CLIFFLESS_LEVEL_4(p, q, r, s, name##s, __VA_ARGS__, 3)
#define CLIFFLESS_LEVEL_2(p, q, r, s, name, index)                                                 \
  CLIFFLESS_LEVEL_3(p, q, r, s, name##p, index, 0)                                                 \
  CLIFFLESS_LEVEL_3(p, q, r, s, name##q, index, 1)                                                 \
  CLIFFLESS_LEVEL_3(p, q, r, s, name##r, index, 2)                                                 \
  CLIFFLESS_LEVEL_3(p, q, r, s, name##s, index, 3)
#define CLIFFLESS_LEVEL_1(p, q, r, s)                                                              \
  CLIFFLESS_LEVEL_2(p, q, r, s, p, 0)                                                              \
  CLIFFLESS_LEVEL_2(p, q, r, s, q, 1)                                                              \
  CLIFFLESS_LEVEL_2(p, q, r, s, r, 2) CLIFFLESS_LEVEL_2(p, q, r, s, s, 3)

  CLIFFLESS_LEVEL_1(x, y, z, w)
  CLIFFLESS_LEVEL_1(r, g, b, a)
#undef CLIFFLESS_SWIZZLE
#undef CLIFFLESS_LEVEL_1
#undef CLIFFLESS_LEVEL_2
#undef CLIFFLESS_LEVEL_3
#undef CLIFFLESS_LEVEL_4
#endif
#undef CLIFFLESS_BOTH

private:
  using Half = std::make_integer_sequence<int, padded_length(N) / 2>;

  constexpr Self& self() { return static_cast<Self&>(*this); }
  constexpr const Self& self() const { return static_cast<const Self&>(*this); }

  template <int... Indices, typename Element> static auto view(Element* elements) {
    return Swizzle<Element, Self::position(Indices)...>(elements);
  }

  template <int First, int Step, typename Element, int... I>
  static auto half_view(Element* elements, std::integer_sequence<int, I...>) {
    static_assert(N > 1, "a single element has no halves");
    return view<(First + Step * I)...>(elements);
  }
};

template <typename Element, int... Indices>
class Swizzle : public VecInterface<Swizzle<Element, Indices...>, std::remove_const_t<Element>,
                                    sizeof...(Indices)> {
  static constexpr int length = sizeof...(Indices);
  using Value = vec<std::remove_const_t<Element>, length>;

public:
  Swizzle(const Swizzle&) = delete;

  Element& operator[](int index) const { return elements_[position(index)]; }

  // Each reads all of `source` before it writes, since the two may overlap.
  // NOLINTNEXTLINE(bugprone-unhandled-self-assignment)
  const Swizzle& operator=(const Swizzle& source) const { return assign(source); }
  const Swizzle& operator=(const Value& source) const { return assign(source); }
  template <typename T, typename = std::enable_if_t<is_array_operand<T, Swizzle>()>>
  const Swizzle& operator=(const T& source) const {
    return assign(Value(detail::as_operand<Value>(source)));
  }

private:
  template <typename, typename, int> friend class VecInterface;

  explicit Swizzle(Element* elements) : elements_(elements) {}

  /// The fourth of three elements is unspecified.
  static constexpr int position(int index) {
    int found = 0, i = 0;
    ((found = i++ <= index ? Indices : found), ...);
    return found;
  }

  const Swizzle& assign(Value source) const {
    static_assert(!std::is_const_v<Element>, "cannot assign to a swizzle of a const vec");
    static_assert(__builtin_popcount(((1U << Indices) | ...)) == length,
                  "cannot assign to a swizzle that repeats an element");
    for (int i = 0; i < length; ++i) (*this)[i] = source[i];
    return *this;
  }

  Element* elements_;
};

} // namespace detail
CLIFFLESS_END_SYCL
