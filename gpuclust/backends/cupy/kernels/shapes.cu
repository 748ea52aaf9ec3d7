// Rows against clusters with a shape. A thread takes one row, and holds its shaped features in registers:
// `Most` is their number, rounded up. Every operation names its rounding, so that features, costs and tallies
// equal the CPU kernels' to the bit.

constexpr int LANES = 16, QUADS = LANES / 4;  // clusters to a line, as in shapes.py
constexpr float LEAST_SEEN = 0.25f;

__device__ __forceinline__ float or_zero(float value) { return value == value ? value : 0.0f; }

// `axes` is (r, Most), filled up with zeros, and null for a narrow table.
template <int Most, bool Wide> struct Features {
  float shaped[Most];
  const float* axes;

  template <class Code>
  __device__ __forceinline__ Features(const Rows<Code>& rows, Index row, const float* axes) : axes(axes) {
    if constexpr (!Wide) {
#pragma unroll
      for (int i = 0; i < Most; ++i) shaped[i] = i < rows.n_numeric ? rows.numbers(row, i) : 0.0f;
    } else {
      float seen[Most];
#pragma unroll
      for (int i = 0; i < Most; ++i) shaped[i] = 0, seen[i] = 1;
#pragma unroll 1
      for (int column = 0; column < rows.n_numeric; ++column) {
        float number = rows.numbers(row, column);
#pragma unroll
        for (int i = 0; i < Most; ++i) {
          float axis = axes[column * Most + i];
          if (number == number)
            shaped[i] = fmaf(axis, number, shaped[i]);
          else
            seen[i] = __fsub_rn(seen[i], __fmul_rn(axis, axis));
        }
      }
#pragma unroll
      for (int i = 0; i < Most; ++i)
        shaped[i] = seen[i] < LEAST_SEEN ? __int_as_float(0x7fc00000) : __fdiv_rn(shaped[i], seen[i]);
    }
  }

  __device__ __forceinline__ float loose(int column, float number) const {
    float along = 0;
#pragma unroll
    for (int i = 0; i < Most; ++i) along = fmaf(axes[column * Most + i], or_zero(shaped[i]), along);
    return __fsub_rn(number, along);
  }

  // Registers cannot be indexed.
  __device__ __forceinline__ float at(int index) const {
    float value = 0;
#pragma unroll
    for (int i = 0; i < Most; ++i) value = i == index ? shaped[i] : value;
    return value;
  }
};

struct Shapes {
  const float4* lines;
  const int* order;
  const float* axes;
  Index k, n_lines;
  Sections at;
};

struct Quad {
  float cells[4];

  __device__ __forceinline__ Quad(const float4* lines, int line) {
    float4 quad = lines[line * QUADS];
    cells[0] = quad.x, cells[1] = quad.y, cells[2] = quad.z, cells[3] = quad.w;
  }
  __device__ __forceinline__ float& operator[](int c) { return cells[c]; }
};

// The constant and the shaped features' cost in four clusters. `lines` starts at their constant.
template <int Most>
__device__ __forceinline__ Quad shaped_costs(const float (&values)[Most], const float4* lines, int d, int count) {
  Quad total(lines, 0);
  float gaps[Most][4];
  const float4* factors = lines + (1 + 2 * count) * QUADS;
#pragma unroll
  for (int i = 0; i < Most; ++i) {
    if (i >= d) break;
    bool present = values[i] == values[i];
    Quad centre(lines, 1 + i), white(factors, i * (i + 1) / 2 + i);
    if (!present) {
      Quad part(lines, 1 + count + i);
#pragma unroll
      for (int c = 0; c < 4; ++c) total[c] = __fsub_rn(total[c], part[c]);
    }
#pragma unroll
    for (int c = 0; c < 4; ++c) {
      gaps[i][c] = present ? __fsub_rn(values[i], centre[c]) : 0.0f;
      white[c] = __fmul_rn(white[c], gaps[i][c]);
    }
#pragma unroll
    for (int j = 0; j < i; ++j) {
      Quad factor(factors, i * (i + 1) / 2 + j);
#pragma unroll
      for (int c = 0; c < 4; ++c) white[c] = fmaf(factor[c], gaps[j][c], white[c]);
    }
#pragma unroll
    for (int c = 0; c < 4; ++c) total[c] = fmaf(white[c], white[c], total[c]);
  }
  return total;
}

// visit(quad, its first cluster in the tile), for the quads that hold one of the `left` clusters.
template <class Visit> __device__ __forceinline__ void each_quad(int left, Visit visit) {
#pragma unroll
  for (int quad = 0; quad < QUADS; ++quad)
    if (4 * quad < left) visit(quad, 4 * quad);
}

// Writes each row's cluster and its cost there or, if `all_costs` is given, those (column-major).
template <class Code, int Most, bool Wide>
__global__ void __launch_bounds__(THREADS, (Most <= 8 ? 2 : 1))
    price_shapes(Rows<Code> rows, Shapes shapes, int* labels, float* lowest, float* all_costs) {
  const int d = shapes.at.n_shaped, count = shapes.at.n_features, k = shapes.k;
  for (Index row = grid_thread(); row < rows.n_rows; row += grid_threads()) {
    Features<Most, Wide> features(rows, row, shapes.axes);
    float ordered[Most], best = infinity();
#pragma unroll
    for (int i = 0; i < Most; ++i) ordered[i] = i < d ? features.at(shapes.order[i]) : 0.0f;
    int label = 0;
    for (int first = 0; first < k; first += LANES) {
      const float4* table = shapes.lines + first / LANES * shapes.n_lines * QUADS;
      const float4* lines = table + (shapes.at.n_levels + 1) * QUADS;
      float costs[LANES] = {};
#pragma unroll 1
      for (int next = 0; next < QUADS && first + 4 * next < k; ++next) {
        Quad total = shaped_costs(ordered, lines + next, d, count);
#pragma unroll
        for (int c = 0; c < LANES; ++c) costs[c] = c / 4 == next ? total[c % 4] : costs[c];
      }
#pragma unroll 1
      for (int column = 0; Wide && column < rows.n_numeric; ++column) {
        float value = features.loose(column, rows.numbers(row, column));
        each_quad(k - first, [&](int quad, int lane) {
          Quad centre(lines + quad, 1 + d + column);
          int factor_or_part = value == value ? 2 * count + d * (d + 1) / 2 : count + d;
          Quad term(lines + quad, 1 + factor_or_part + column);
#pragma unroll
          for (int c = 0; c < 4; ++c) {
            float white = __fmul_rn(term[c], __fsub_rn(value, centre[c])), &cost = costs[lane + c];
            cost = value == value ? fmaf(white, white, cost) : __fsub_rn(cost, term[c]);
          }
        });
      }
      rows.codes.walk(row, rows.n_categorical, [&](int, int code) {
        each_quad(k - first, [&](int quad, int lane) {
          Quad entry(table + quad, code);
#pragma unroll
          for (int c = 0; c < 4; ++c) costs[lane + c] = __fadd_rn(costs[lane + c], entry[c]);
        });
      });
#pragma unroll
      for (int c = 0; c < LANES; ++c) {
        if (first + c >= k) break;
        if (all_costs) all_costs[(first + c) * rows.n_rows + row] = costs[c];
        if (costs[c] < best) best = costs[c], label = first + c;
      }
    }
    if (!all_costs) labels[row] = label, lowest[row] = best;
  }
}

// As `move_rows`, for the cells that a ShapedLayout adds. `tally` and `at` count from the first of those.
template <class Code, int Most, bool Wide> __global__ void __launch_bounds__(THREADS, (Most <= 8 ? 2 : 1))
    move_features(Rows<Code> rows, const int* labels, const int* old_labels, Tally tally, const float* axes,
                  Sections at, double weight_unit) {
  extern __shared__ unsigned words[];
  const int d = at.n_shaped, count = at.n_features;
  for (int word = threadIdx.x; word < tally.k * tally.private_words; word += THREADS) words[word] = 0;
  __syncthreads();  // the words are zero

  for (Index row = grid_thread(); row < rows.n_rows; row += grid_threads()) {
    int to = labels[row], from = old_labels ? old_labels[row] : -1;
    if (to == from) continue;
    Features<Most, Wide> features(rows, row, axes);
#pragma unroll 1
    for (int sign = old_labels ? -1 : 1; sign <= 1; sign += 2) {
      TallyLine<true, false> line(tally, words, sign > 0 ? to : from, 0);
      double weight = sign * (rows.weights ? rows.weights[row] : 1.0);
      Fixed fixed_weight = __double2ll_rn(weight * weight_unit);
      auto add = [&](int cell, double term) { line.add(cell, __double2ll_rn(term * tally.units[cell])); };
#pragma unroll 1
      for (int i = 0; Wide && i < count; ++i) {
        double x = i < d ? features.at(i) : features.loose(i - d, rows.numbers(row, i - d));
        if (x != x) line.add(at.moments + i, fixed_weight);
        if (x != x) continue;
        add(at.moments + count + i, weight * x);
        add(at.moments + 2 * count + i, weight * x * x);
      }
#pragma unroll 1
      for (int i = 0, pair = 0; i < d; pair += i++) {
        double x = features.at(i);
        int cell = x == x ? at.products + pair : at.beside_missing + i * d, terms = x == x ? i : d;
#pragma unroll
        for (int j = 0; j < Most; ++j) {
          if (j >= terms) break;
          double y = features.shaped[j];
          if (y == y)
            add(cell + j, (x == x ? weight * x : weight) * y);
          else if (x != x && j < i)
            line.add(at.both_missing + pair + j, fixed_weight);
        }
      }
    }
  }
  __syncthreads();  // every row is in

  for (int index = threadIdx.x; index < tally.k * tally.private_cells; index += THREADS) {
    TallyLine<true, false> line(tally, words, index / tally.private_cells, 0);
    int cell = index % tally.private_cells;
    if (Fixed total = Fixed(line.high[cell]) << 32 | line.low[cell]) atomicAdd(line.cells + cell, total);
  }
}
