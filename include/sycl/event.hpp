#pragma once

#include <sycl/backend.hpp>
#include <sycl/detail/handle.hpp>
#include <sycl/exception.hpp>
#include <sycl/info.hpp>

namespace cliffless {
class Event;
} // namespace cliffless

CLIFFLESS_BEGIN_SYCL

class CLIFFLESS_API event : public detail::Handle<event, std::shared_ptr<cliffless::Event>>,
                            public detail::BackendInfo {
public:
  event();

  backend get_backend() const noexcept;
  std::vector<event> get_wait_list() const;

  void wait() const;
  void wait_and_throw() const;
  static void wait(const std::vector<event>& events);
  static void wait_and_throw(const std::vector<event>& events);

  template <typename Param> typename Param::return_type get_info() const { return query(Param{}); }
  template <typename Param> typename Param::return_type get_profiling_info() const {
    return time_of(Param{});
  }

private:
  friend struct detail::Internals;

  event(detail::Internals, std::shared_ptr<cliffless::Event> state) : Handle(std::move(state)) {}

  info::event_command_status query(info::event::command_execution_status) const;
  std::uint64_t time_of(info::event_profiling::command_submit) const;
  std::uint64_t time_of(info::event_profiling::command_start) const;
  std::uint64_t time_of(info::event_profiling::command_end) const;
};

CLIFFLESS_END_SYCL

template <> struct std::hash<sycl::event> : sycl::detail::HandleHash<sycl::event> {};
