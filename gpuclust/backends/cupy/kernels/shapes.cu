// Rows against clusters with a shape. A thread takes one row, and holds its shaped features in registers:
// `Most` is their number, rounded up. Every operation names its rounding, so that features, costs and tallies
// equal the CPU kernels' to the bit.

constexpr int LANES = 16;  // clusters to a line, as in shapes.py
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
  const float* lines;
  const int* order;
  const float* axes;
  Index k, n_lines;
  Sections at;
};

// A line's cells for `Width` clusters, in one load.
template <int Width> struct alignas(4 * Width) Cells {
  float cells[Width];

  static __device__ __forceinline__ Cells of(const float* lines, int line) {
    return *reinterpret_cast<const Cells*>(lines + line * LANES);
  }
  __device__ __forceinline__ float& operator[](int c) { return cells[c]; }
};
using Quad = Cells<4>;

// The constant and the shaped features' cost in `Width` clusters. `lines` starts at their constant.
template <int Width, int Most> __device__ __forceinline__ Cells<Width>
shaped_costs(const float (&values)[Most], const float* lines, int d, int count) {
  using Own = Cells<Width>;
  Own total = Own::of(lines, 0);
  float gaps[Most][Width];
  const float* factors = lines + (1 + 2 * count) * LANES;
#pragma unroll
  for (int i = 0; i < Most; ++i) {
    if (i >= d) break;
    bool present = values[i] == values[i];
    Own centre = Own::of(lines, 1 + i), white = Own::of(factors, i * (i + 1) / 2 + i);
    if (!present) {
      Own part = Own::of(lines, 1 + count + i);
#pragma unroll
      for (int c = 0; c < Width; ++c) total[c] = __fsub_rn(total[c], part[c]);
    }
#pragma unroll
    for (int c = 0; c < Width; ++c) {
      gaps[i][c] = present ? __fsub_rn(values[i], centre[c]) : 0.0f;
      white[c] = __fmul_rn(white[c], gaps[i][c]);
    }
#pragma unroll
    for (int j = 0; j < i; ++j) {
      Own factor = Own::of(factors, i * (i + 1) / 2 + j);
#pragma unroll
      for (int c = 0; c < Width; ++c) white[c] = fmaf(factor[c], gaps[j][c], white[c]);
    }
#pragma unroll
    for (int c = 0; c < Width; ++c) total[c] = fmaf(white[c], white[c], total[c]);
  }
  return total;
}

// visit(lane) for the first of every four lanes of a tile that has `left` clusters.
template <class Visit> __device__ __forceinline__ void each_quad(int left, Visit visit) {
#pragma unroll
  for (int lane = 0; lane < LANES; lane += 4)
    if (lane < left) visit(lane);
}

// Writes each row's cluster and its cost there or, if `all_costs` is given, those (column-major).
template <class Code, int Most, bool Wide>
__global__ void __launch_bounds__(THREADS, (Most <= 8 && !Wide ? 2 : 1))
    price_shapes(Rows<Code> rows, Shapes shapes, int* labels, float* lowest, float* all_costs) {
  constexpr int Width = Most <= 12 ? 4 : 2;  // clusters whose gaps fit in registers
  const int d = shapes.at.n_shaped, count = shapes.at.n_features, k = shapes.k;
  for (Index row = grid_thread(); row < rows.n_rows; row += grid_threads()) {
    Features<Most, Wide> features(rows, row, shapes.axes);
    float ordered[Most], best = infinity();
#pragma unroll
    for (int i = 0; i < Most; ++i) ordered[i] = i < d ? features.at(shapes.order[i]) : 0.0f;
    int label = 0;
    for (int first = 0; first < k; first += LANES) {
      const float* table = shapes.lines + first / LANES * shapes.n_lines * LANES;
      const float* lines = table + (shapes.at.n_levels + 1) * LANES;
      float costs[LANES] = {};
#pragma unroll 1
      for (int next = 0; next < LANES && first + next < k; next += Width) {
        Cells<Width> total = shaped_costs<Width>(ordered, lines + next, d, count);
#pragma unroll
        for (int c = 0; c < LANES; ++c) costs[c] = c - c % Width == next ? total[c % Width] : costs[c];
      }
#pragma unroll 1
      for (int column = 0; Wide && column < rows.n_numeric; ++column) {
        float value = features.loose(column, rows.numbers(row, column));
        each_quad(k - first, [&](int lane) {
          Quad centre = Quad::of(lines + lane, 1 + d + column);
          int factor_or_part = value == value ? 2 * count + d * (d + 1) / 2 : count + d;
          Quad term = Quad::of(lines + lane, 1 + factor_or_part + column);
#pragma unroll
          for (int c = 0; c < 4; ++c) {
            float white = __fmul_rn(term[c], __fsub_rn(value, centre[c])), &cost = costs[lane + c];
            cost = value == value ? fmaf(white, white, cost) : __fsub_rn(cost, term[c]);
          }
        });
      }
      rows.codes.walk(row, rows.n_categorical, [&](int, int code) {
        each_quad(k - first, [&](int lane) {
          Quad entry = Quad::of(table + lane, code);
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
template <class Code, int Most, bool Wide> __global__ void __launch_bounds__(THREADS, 2)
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
