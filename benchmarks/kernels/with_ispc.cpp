// Runs kernels.ispc on every core, with OpenMP over the rows.
// Usage: kernels [side=2048] [name]
#include "problems.hpp"

extern "C" {
void ispc_gather(const float* table, const float* positions, float* out, int count);
void ispc_scatter(const float* values, const int* targets, float* out, int count);
void ispc_options(const float* spots, const float* strikes, const float* years, float rate,
                  float volatility, float* out, int count);
void ispc_polynomial(const float* coefficients, int terms, const float* points, float* out,
                     int count);
void ispc_march(int max_steps, float radius, float near, float far, float* out, int side, int row);
void ispc_convolution(const float* image, const float* weights, int radius, float* out, int side,
                      int y);
void ispc_search(const float* table, int size, const float* keys, float* out, int count);
}

namespace {

struct Row {
  float* out; // The whole result.
  int side, index;

  int start() const { return index * side; }
};

void run(const Gather& p, Row row) {
  ispc_gather(p.table.data(), &p.positions[row.start()], row.out + row.start(), row.side);
}

void run(const Scatter& p, Row row) {
  ispc_scatter(&p.values[row.start()], &p.targets[row.start()], row.out, row.side);
}

void run(const Options& p, Row row) {
  const int i = row.start();
  ispc_options(&p.spots[i], &p.strikes[i], &p.years[i], p.rate, p.volatility, row.out + i,
               row.side);
}

void run(const Polynomial& p, Row row) {
  ispc_polynomial(p.coefficients.data(), p.coefficients.size(), &p.points[row.start()],
                  row.out + row.start(), row.side);
}

void run(const March& p, Row row) {
  ispc_march(p.max_steps, p.radius, p.near, p.far, row.out, row.side, row.index);
}

void run(const Convolution& p, Row row) {
  ispc_convolution(p.image.data(), p.weights.data(), p.radius, row.out, row.side, row.index);
}

void run(const Search& p, Row row) {
  ispc_search(p.table.data(), p.table.size(), &p.keys[row.start()], row.out + row.start(),
              row.side);
}

} // namespace

int main(int argc, char** argv) {
  for_each_problem(argc, argv, [](const auto& problem, int side) {
    Floats results(side * side);
    measure(problem.name, repeats, [&] {
#pragma omp parallel for schedule(guided, 4)
      for (int row = 0; row < side; ++row) run(problem, {results.data(), side, row});
    });
    check(problem, results);
  });
}
