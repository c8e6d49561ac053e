// What the GPU can do on the cliff programs' work: a yardstick, not product code.
// "cuda" rows are the kernels as first written in CUDA; "by_hand" rows are tuned.
// Timed like the cliff programs (host clock, launch and wait included), at their GPU sizes.
// nvcc -O3 -arch=sm_90 --extended-lambda gpu.cu
#include "../cliffs/measure.hpp"
#include <cub/block/block_reduce.cuh>

using std::size_t;

void check(cudaError_t status) { require(status == cudaSuccess, cudaGetErrorString(status)); }

template <typename Body> __global__ void each(size_t count, Body body) {
  const size_t i = blockIdx.x * size_t{blockDim.x} + threadIdx.x;
  if (i < count) body(i);
}
template <typename Body> void launch(size_t count, Body body) {
  each<<<(count + 255) / 256, 256>>>(count, body);
}

template <typename Work> void row(const char* name, Work work) {
  measure(name, 21, [&] { work(), check(cudaGetLastError()), check(cudaDeviceSynchronize()); });
}

float* random_floats(size_t count) {
  float* data;
  check(cudaMalloc(&data, count * sizeof(float)));
  launch(count,
         [=] __device__(size_t i) { data[i] = ((i * 0x9e3779b97f4a7c15ULL) >> 40) / 16777216.0f; });
  return data;
}

template <typename T> void copy(const char* name, const float* from, float* to, size_t bytes) {
  const T* source = reinterpret_cast<const T*>(from);
  T* target = reinterpret_cast<T*>(to);
  const auto body = [=] __device__(size_t i) { target[i] = source[i]; };
  row(name, [&] { launch(bytes / sizeof(T), body); });
}

__device__ float slope(float nw, float n, float ne, float w, float e, float sw, float s, float se) {
  const float east = ne - nw + 3 * (e - w) + se - sw, north = nw - sw + 3 * (n - s) + ne - se;
  return atanf(4 * sqrtf(east * east + north * north)) * 57.29578f;
}

__global__ void slope_plain(const float* h, float* out, int side) {
  const int x = blockIdx.x * 32 + threadIdx.x, y = blockIdx.y * 8 + threadIdx.y;
  const int l = max(x - 1, 0), r = min(x + 1, side - 1);
  const float *u = h + size_t(max(y - 1, 0)) * side, *m = h + size_t(y) * side,
              *d = h + size_t(min(y + 1, side - 1)) * side;
  out[size_t(y) * side + x] = slope(u[l], u[x], u[r], m[l], m[r], d[l], d[x], d[r]);
}

// Four columns by eight rows a thread, with 16-byte loads and rows kept in registers.
__global__ void slope_tiled(const float* __restrict__ h, float* __restrict__ out, int side) {
  const int x = (blockIdx.x * 128 + threadIdx.x) * 4, top = blockIdx.y * 8;
  float v[10][6];
#pragma unroll
  for (int k = 0; k < 10; ++k) {
    const float* line = h + size_t(min(max(top + k - 1, 0), side - 1)) * side;
    const float4 q = *reinterpret_cast<const float4*>(line + x);
    v[k][0] = line[max(x - 1, 0)], v[k][1] = q.x, v[k][2] = q.y, v[k][3] = q.z, v[k][4] = q.w;
    v[k][5] = line[min(x + 4, side - 1)];
  }
#pragma unroll
  for (int k = 0; k < 8; ++k) {
    float r[4];
#pragma unroll
    for (int j = 0; j < 4; ++j)
      r[j] = slope(v[k][j], v[k][j + 1], v[k][j + 2], v[k + 1][j], v[k + 1][j + 2], v[k + 2][j],
                   v[k + 2][j + 1], v[k + 2][j + 2]);
    *reinterpret_cast<float4*>(out + size_t(top + k) * side + x) = {r[0], r[1], r[2], r[3]};
  }
}

__global__ void fdtd(float* e, const float* h, const float* keep, const float* gain, size_t n,
                     size_t side) {
  const size_t i = (blockIdx.z + 1) * side * side + (blockIdx.y + 1) * side + threadIdx.x + 1,
               plane = side * side;
  const float *hx = h + i, *hy = hx + n, *hz = hy + n;
  const float curl[3] = {*hz - *(hz - side) - *hy + *(hy - 1),
                         *hx - *(hx - 1) - *hz + *(hz - plane),
                         *hy - *(hy - plane) - *hx + *(hx - side)};
  float next[3];
  for (int c = 0; c < 3; ++c) next[c] = e[c * n + i] * keep[c * n + i] + gain[c * n + i] * curl[c];
  for (int c = 0; c < 3; ++c) e[c * n + i] = next[c];
}

template <typename T, typename Term> __global__ void total(size_t count, T* result, Term term) {
  T sum = 0;
  for (size_t i = blockIdx.x * size_t{256} + threadIdx.x; i < count; i += gridDim.x * size_t{256})
    sum += term(i);
  sum = cub::BlockReduce<T, 256>().Sum(sum);
  if (threadIdx.x == 0) atomicAdd(result, sum);
}

__global__ void matmul(const float* a, const float* b, float* c, size_t side) {
  __shared__ float left[16][16], right[16][16];
  const size_t x = threadIdx.x, y = threadIdx.y, line = blockIdx.y * 16 + y,
               column = blockIdx.x * 16 + x;
  float sum = 0;
  for (size_t start = 0; start < side; start += 16) {
    left[y][x] = a[line * side + start + x], right[y][x] = b[(start + y) * side + column];
    __syncthreads();
    for (int k = 0; k < 16; ++k) sum += left[y][k] * right[k][x];
    __syncthreads();
  }
  c[line * side + column] = sum;
}

int main() {
  constexpr size_t big = size_t{1} << 28, bytes = size_t{1} << 29, items = size_t{1} << 26;
  float *a = random_floats(2 * big), *b = random_floats(big), *c = random_floats(big),
        *d = random_floats(big);

  row("copy.memcpy", [&] { check(cudaMemcpyAsync(c, a, bytes, cudaMemcpyDeviceToDevice)); });
  copy<std::uint32_t>("copy.u32.cuda", a, c, bytes);
  copy<std::uint16_t>("copy.u16.cuda", a, c, bytes);
  copy<std::uint8_t>("copy.u8.cuda", a, c, bytes);
  copy<uint4>("copy.by_hand", a, c, bytes);

  row("slope.clamped.cuda", [&] { slope_plain<<<dim3(512, 2048), dim3(32, 8)>>>(a, c, 16384); });
  row("slope.by_hand", [&] { slope_tiled<<<dim3(32, 2048), 128>>>(a, d, 16384); });
  std::vector<float> plain(1 << 20), tiled(1 << 20);
  check(cudaMemcpy(plain.data(), c, 4 << 20, cudaMemcpyDefault)),
      check(cudaMemcpy(tiled.data(), d, 4 << 20, cudaMemcpyDefault));
  for (size_t i = 0; i < plain.size(); ++i) require(fabsf(plain[i] - tiled[i]) < 2e-3f, "slope");

  constexpr size_t cells = (257 * 257 * 257 + 127) / 128 * 128;
  row("fdtd.device.cuda", [&] { fdtd<<<dim3(1, 256, 256), 256>>>(d, a, b, a + big, cells, 257); });

  const auto turn = [] __device__(float& x, float& y, float& z) {
    const float across = 0.6f * x - 0.8f * y;
    y = 0.8f * x + 0.6f * y, x = across, z += 0.5f;
  };
  const auto separate = [=] __device__(size_t i) { turn(d[i], d[i + items], d[i + 2 * items]); };
  const auto packed = [=] __device__(size_t i) { turn(d[3 * i], d[3 * i + 1], d[3 * i + 2]); };
  const auto separate_x = [=] __device__(size_t i) { d[i] += 0.25f; };
  const auto packed_x = [=] __device__(size_t i) { d[3 * i] += 0.25f; };
  const auto wide_x = [=] __device__(size_t i) {
    const float4 v = reinterpret_cast<float4*>(d)[i];
    reinterpret_cast<float4*>(d)[i] = {v.x + 0.25f, v.y + 0.25f, v.z + 0.25f, v.w + 0.25f};
  };
  row("vectors.separate.xyz.cuda", [&] { launch(items, separate); });
  row("vectors.packed.xyz.cuda", [&] { launch(items, packed); });
  row("vectors.separate.x.cuda", [&] { launch(items, separate_x); });
  row("vectors.packed.x.cuda", [&] { launch(items, packed_x); });
  row("vectors.x.by_hand", [&] { launch(items / 4, wide_x); });

  auto* flags = reinterpret_cast<std::uint8_t*>(random_floats(8 * items));
  const auto dense = [=] __device__(size_t i) { return flags[i] & 1; };
  const auto sparse = [=] __device__(size_t i) { return flags[32 * i + 28] & 1; };
  const auto wide = [=] __device__(size_t i) {
    const uint4 v = reinterpret_cast<const uint4*>(flags)[i];
    return __popc(v.x & 0x01010101) + __popc(v.y & 0x01010101) + __popc(v.z & 0x01010101) +
           __popc(v.w & 0x01010101);
  };
  int* count = reinterpret_cast<int*>(c);
  const auto change = [=] __device__(size_t i) { flags[i] = 1; };
  const auto round = [&](size_t terms, auto term) { // The same four commands as cliffs/cells.cpp.
    int counted;
    launch(1000, change), check(cudaMemsetAsync(count, 0, sizeof(int)));
    total<<<1056, 256>>>(terms, count, term);
    check(cudaMemcpy(&counted, count, sizeof(int), cudaMemcpyDeviceToHost));
  };
  row("cells.arrays.cuda", [&] { round(items, dense); });
  row("cells.structs.cuda", [&] { round(items, sparse); });
  row("cells.by_hand", [&] { round(items / 16, wide); });

  const auto bump = [=] __device__(size_t i) { c[i] += 1; };
  row("launch.1000_queued.cuda", [&] {
    for (int i = 0; i < 1000; ++i) launch(64, bump);
  });
  row("launch.1000_awaited.cuda", [&] {
    for (int i = 0; i < 1000; ++i) launch(64, bump), cudaStreamSynchronize(0);
  });

  const auto triad = [=] __device__(size_t i) { c[i] = a[i] + 0.5f * b[i]; };
  const auto product = [=] __device__(size_t i) { return double(a[i] * b[i]); };
  row("stream.triad.cuda", [&] { launch(big, triad); });
  row("stream.dot.cuda", [&] { total<<<1056, 256>>>(big, reinterpret_cast<double*>(c), product); });
  row("barrier.matmul.cuda", [&] { matmul<<<dim3(256, 256), dim3(16, 16)>>>(a, b, c, 4096); });

  const size_t bodies = 65536;
  const auto nbody = [=] __device__(size_t i) {
    float pull = 0;
    for (size_t j = 0; j < bodies; ++j) {
      const float dx = a[j] - a[i], dy = b[j] - b[i], inverse = rsqrtf(dx * dx + dy * dy + 0.01f);
      pull += dx * inverse * inverse * inverse;
    }
    c[i] = pull;
  };
  const auto mandelbrot = [=] __device__(size_t i) {
    const float re = int(i % 8192) * (3.0f / 8192) - 2, im = int(i / 8192) * (3.0f / 8192) - 1.5f;
    float x = 0, y = 0;
    int steps = 0;
    for (; steps < 256 && x * x + y * y <= 4; ++steps) {
      const float next = x * x - y * y + re;
      y = 2 * x * y + im, x = next;
    }
    c[i] = steps;
  };
  row("loop.nbody.cuda", [&] { launch(bodies, nbody); });
  row("loop.mandelbrot.cuda", [&] { launch(items, mandelbrot); });
}
