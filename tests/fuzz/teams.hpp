// What a random hierarchical kernel may ask of its group: in SYCL, and in plain C++ for comparison.
#pragma once

#include <sycl/sycl.hpp>

/// The work-item's place, with the last index first.
struct Id {
  std::size_t index[3];
  std::size_t width; ///< The range of `index[0]`.
};

template <int D> Id id_of(const sycl::id<D>& id, const sycl::range<D>& range) {
  return {{id[D - 1], D > 1 ? id[D > 1 ? D - 2 : 0] : 0, D > 2 ? id[0] : 0}, range[D - 1]};
}

template <int D> struct DeviceTeam {
  sycl::group<D> group;

  unsigned id() const { return group.get_group_linear_id(); }
  unsigned size() const { return group.get_local_linear_range(); }
  sycl::private_memory<unsigned, D> own_values() const { return {group}; }

  /// Passes each work-item's id, its place in the group, and what its own values take.
  template <typename Body> void items(const Body& body) const {
    group.parallel_for_work_item([&](sycl::h_item<D> item) {
      body(id_of(item.get_global_id(), item.get_global_range()),
           unsigned(item.get_local().get_linear_id()), item);
    });
  }

  /// So many logical work-items, along the last dimension.
  template <typename Body> void items(std::size_t count, const Body& body) const {
    sycl::range<D> logical = group.get_local_range() * 0 + 1;
    logical[D - 1] = count;
    group.parallel_for_work_item(
        logical, [&](sycl::h_item<D> item) { body(unsigned(item.get_local_id(D - 1))); });
  }
};

struct HostTeam {
  std::array<std::size_t, 3> global, local;
  unsigned number;

  unsigned id() const { return number; }
  unsigned size() const { return local[0] * local[1] * local[2]; }
  auto own_values() const {
    return [values = std::vector<unsigned>(size())](unsigned place) mutable -> unsigned& {
      return values[place];
    };
  }

  Id id_at(std::size_t place) const {
    Id found{{}, global[0]};
    for (std::size_t axis = 0, rest = number; axis < 3; ++axis) {
      const std::size_t groups = global[axis] / local[axis];
      found.index[axis] = rest % groups * local[axis] + place % local[axis];
      rest /= groups;
      place /= local[axis];
    }
    return found;
  }

  template <typename Body> void items(const Body& body) const {
    for (unsigned place = 0; place < size(); ++place) body(id_at(place), place, place);
  }

  template <typename Body> void items(std::size_t count, const Body& body) const {
    for (unsigned index = 0; index < count; ++index) body(index);
  }
};
