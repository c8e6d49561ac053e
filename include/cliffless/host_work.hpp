#pragma once

#include <cliffless/export.hpp>

#include <memory>
#include <type_traits>
#include <utility>

namespace cliffless {

/// The callable of a host task. Unlike a std::function, it need not be copyable.
class CLIFFLESS_API HostWork {
public:
  virtual ~HostWork() = default;
  virtual void run() = 0;
};

template <typename Callable> std::unique_ptr<HostWork> make_host_work(Callable&& callable) {
  struct Work final : HostWork {
    explicit Work(Callable&& source) : stored(std::forward<Callable>(source)) {}
    void run() override { stored(); }

    std::decay_t<Callable> stored;
  };
  return std::make_unique<Work>(std::forward<Callable>(callable));
}

} // namespace cliffless
