// The kernels of with_sycl.cpp in ISPC, with its default math library. Each call does one row.

export void ispc_gather(const uniform float table[], const uniform float positions[],
                        uniform float out[], uniform int count) {
  foreach (i = 0 ... count) {
    const int k = (int)positions[i];
    const float left = table[k];
    out[i] = left + (positions[i] - k) * (table[k + 1] - left);
  }
}

export void ispc_scatter(const uniform float values[], const uniform int targets[],
                         uniform float out[], uniform int count) {
  foreach (i = 0 ... count) out[targets[i]] = 2 * values[i] + 1;
}

static inline float normal(float x) {
  const float k = 1 / (1 + 0.2316419f * abs(x));
  const float series =
      k * (0.31938153f +
           k * (-0.356563782f + k * (1.781477937f + k * (-1.821255978f + k * 1.330274429f))));
  const float tail = 0.39894228f * exp(-0.5f * x * x) * series;
  return select(x > 0, 1 - tail, tail);
}

export void ispc_options(const uniform float spots[], const uniform float strikes[],
                         const uniform float years[], uniform float rate, uniform float volatility,
                         uniform float out[], uniform int count) {
  foreach (i = 0 ... count) {
    const float spread = volatility * sqrt(years[i]);
    const float d = (log(spots[i] / strikes[i]) + rate * years[i]) / spread + 0.5f * spread;
    out[i] = spots[i] * normal(d) - strikes[i] * exp(-rate * years[i]) * normal(d - spread);
  }
}

export void ispc_polynomial(const uniform float coefficients[], uniform int terms,
                            const uniform float points[], uniform float out[], uniform int count) {
  foreach (i = 0 ... count) {
    const float x = points[i];
    float sum = 0;
    for (uniform int k = 0; k < terms; ++k) sum = sum * x + coefficients[k];
    out[i] = sum;
  }
}

static inline float fold(float x) { return x - floor(x) - 0.5f; }

export void ispc_march(uniform int max_steps, uniform float radius, uniform float near,
                       uniform float far, uniform float out[], uniform int side, uniform int row) {
  const uniform float v = (row + 0.5f) / side - 0.5f;
  foreach (column = 0 ... side) {
    const float u = (column + 0.5f) / side - 0.5f;
    const float dz = 1 / sqrt(u * u + v * v + 1);
    const float dx = u * dz, dy = v * dz;
    float t = 0;
    for (uniform int step = 0; step < max_steps; ++step) {
      const float x = fold(dx * t), y = fold(dy * t), z = fold(dz * t);
      const float gap = sqrt(x * x + y * y + z * z) - radius;
      if (gap < near) break;
      t += gap;
      if (t > far) break;
    }
    out[row * side + column] = t;
  }
}

// Columns `begin` to `end`. Without `clamped`, the loads are contiguous.
static inline void convolve(const uniform float image[], const uniform float weights[],
                            uniform int radius, uniform float out[], uniform int side,
                            uniform int y, uniform int begin, uniform int end,
                            uniform bool clamped) {
  foreach (x = begin ... end) {
    const uniform float* uniform weight = weights;
    float sum = 0;
    for (uniform int dy = -radius; dy <= radius; ++dy) {
      const uniform float* uniform row = image + clamp(y + dy, 0, side - 1) * side;
      for (uniform int dx = -radius; dx <= radius; ++dx, ++weight) {
        if (clamped)
          sum += *weight * row[clamp(x + dx, 0, side - 1)];
        else
          sum += *weight * row[x + dx];
      }
    }
    out[y * side + x] = sum;
  }
}

// The borders are split off by hand, as one does in ISPC to avoid gathers.
export void ispc_convolution(const uniform float image[], const uniform float weights[],
                             uniform int radius, uniform float out[], uniform int side,
                             uniform int y) {
  const uniform int left = min(radius, side);
  const uniform int right = max(side - radius, left);
  convolve(image, weights, radius, out, side, y, 0, left, true);
  convolve(image, weights, radius, out, side, y, left, right, false);
  convolve(image, weights, radius, out, side, y, right, side, true);
}

export void ispc_search(const uniform float table[], uniform int size, const uniform float keys[],
                        uniform float out[], uniform int count) {
  foreach (i = 0 ... count) {
    const float key = keys[i];
    int low = 0, high = size;
    while (low < high) {
      const int middle = (low + high) >> 1;
      const bool is_above = table[middle] < key;
      low = select(is_above, middle + 1, low);
      high = select(is_above, high, middle);
    }
    out[i] = low;
  }
}
