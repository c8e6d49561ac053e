// Maxwell's equations in a box with conducting walls, on Yee's staggered grid.
//
// A cell is one unit wide, and light crosses it in one unit of time. The box is cut along x into
// slabs, one for each rank.
#pragma once

#include "ranks.hpp"

#include <new>

/// Stable below 1 / sqrt(3).
constexpr float time_step = 0.5F;

struct Cell {
  int x, y, z;
};

/// The planes of a box from `begin` up to `end`.
struct Slab {
  Cell box; ///< How many cells the whole box has along each axis.
  int begin, end;

  bool contains(Cell cell) const { return begin <= cell.x && cell.x < end; }

  // Each plane has an extra row and column, which are the far walls and stay zero. The slab has an
  // extra plane on each side: a halo, or a wall.
  int plane_size() const { return (box.y + 1) * (box.z + 1); }
  std::size_t size() const { return std::size_t(end - begin + 2) * plane_size(); }
  std::size_t index(int x, int y, int z) const {
    return (std::size_t(x - begin + 1) * (box.y + 1) + y) * (box.z + 1) + z;
  }
};

/// One component of a field.
struct Component {
  float* values;
  Slab slab;

  float& operator()(int x, int y, int z) const { return values[slab.index(x, y, z)]; }
  float& operator[](Cell cell) const { return (*this)(cell.x, cell.y, cell.z); }
  float* plane(int x) const { return &(*this)(x, 0, 0); }
};

struct Field {
  Component x, y, z;
};

/// This rank's part of the box. The fields are shared memory, which kernels, the host and MPI all
/// use through the same pointers.
class Cavity {
public:
  Cavity(const sycl::device& device, Cell box)
      : queue_(device, sycl::property::queue::in_order()),
        slab_{box, box.x * ranks::own() / ranks::count(),
              box.x * (ranks::own() + 1) / ranks::count()},
        e_{zeros(), zeros(), zeros()}, h_{zeros(), zeros(), zeros()} {}
  Cavity(const Cavity&) = delete;
  ~Cavity() {
    for (const Component& component : components()) sycl::free(component.values, queue_);
  }

  const Slab& slab() const { return slab_; }
  const Field& e() const { return e_; }
  std::array<Component, 6> components() const { return {e_.x, e_.y, e_.z, h_.x, h_.y, h_.z}; }

  void step() {
    for (const Component& e : {e_.y, e_.z})
      ranks::shift(-1, e.plane(slab_.begin), e.plane(slab_.end), slab_.plane_size());
    update_magnetic_field();
    if (ranks::count() > 1) {
      queue_.wait();
      for (const Component& h : {h_.y, h_.z})
        ranks::shift(+1, h.plane(slab_.end - 1), h.plane(slab_.begin - 1), slab_.plane_size());
    }
    update_electric_field();
    queue_.wait();
  }

private:
  /// dH/dt = -curl E
  void update_magnetic_field() {
    for_each_cell([e = e_, h = h_](int x, int y, int z) {
      const float ex = e.x(x, y, z), ey = e.y(x, y, z), ez = e.z(x, y, z);
      h.x(x, y, z) -= time_step * ((e.z(x, y + 1, z) - ez) - (e.y(x, y, z + 1) - ey));
      h.y(x, y, z) -= time_step * ((e.x(x, y, z + 1) - ex) - (e.z(x + 1, y, z) - ez));
      h.z(x, y, z) -= time_step * ((e.y(x + 1, y, z) - ey) - (e.x(x, y + 1, z) - ex));
    });
  }

  /// dE/dt = curl H, except that no electric field runs along a wall.
  void update_electric_field() {
    for_each_cell([e = e_, h = h_](int x, int y, int z) {
      const float hx = h.x(x, y, z), hy = h.y(x, y, z), hz = h.z(x, y, z);
      if (y > 0 && z > 0)
        e.x(x, y, z) += time_step * ((hz - h.z(x, y - 1, z)) - (hy - h.y(x, y, z - 1)));
      if (z > 0 && x > 0)
        e.y(x, y, z) += time_step * ((hx - h.x(x, y, z - 1)) - (hz - h.z(x - 1, y, z)));
      if (x > 0 && y > 0)
        e.z(x, y, z) += time_step * ((hy - h.y(x - 1, y, z)) - (hx - h.x(x, y - 1, z)));
    });
  }

  template <typename Update> void for_each_cell(Update update) {
    const sycl::range<3> cells(slab_.end - slab_.begin, slab_.box.y, slab_.box.z);
    const int begin = slab_.begin;
    queue_.parallel_for(cells, [=](sycl::id<3> at) { update(begin + at[0], at[1], at[2]); });
  }

  Component zeros() {
    float* values = sycl::malloc_shared<float>(slab_.size(), queue_);
    if (!values) throw std::bad_alloc();
    queue_.fill(values, 0.0F, slab_.size()).wait();
    return {values, slab_};
  }

  sycl::queue queue_;
  Slab slab_;
  Field e_, h_;
};
