#pragma once

#include <cliffless/export.hpp>

#include <cstddef>
#include <memory>
#include <type_traits>
#include <utility>

namespace cliffless {

/// The callable of a host task. Unlike a std::function, it need not be copyable.
template <typename... Arguments> class CLIFFLESS_API Work {
public:
  virtual ~Work() = default;
  virtual void run(const Arguments&... arguments) = 0;
  /// The address and the size of the callable.
  virtual std::pair<const void*, std::size_t> callable() const = 0;
};

using HostWork = Work<>;

template <typename... Arguments, typename Callable>
std::unique_ptr<Work<Arguments...>> make_host_work(Callable&& callable) {
  struct Stored final : Work<Arguments...> {
    explicit Stored(Callable&& source) : stored(std::forward<Callable>(source)) {}
    void run(const Arguments&... arguments) override { stored(arguments...); }
    std::pair<const void*, std::size_t> callable() const override {
      return {std::addressof(stored), sizeof stored};
    }

    // As in a std::function. oneMath gives cuBLAS captures that happen to be aligned enough there.
    alignas(std::max_align_t) alignas(std::decay_t<Callable>) std::decay_t<Callable> stored;
  };
  return std::make_unique<Stored>(std::forward<Callable>(callable));
}

} // namespace cliffless
