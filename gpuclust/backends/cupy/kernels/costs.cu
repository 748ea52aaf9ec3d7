// What rows cost in each cluster. A thread takes one row, and holds its costs in `Tile` clusters in
// registers. Every operation names its rounding, so that the costs equal the CPU kernels' to the bit.

struct Prototypes {
  Matrix<float> centres, table;
  const float* scales;
  const float *middle, *spread, *level_sums;  // with shares only
  float numeric_share, categorical_share;
  int k, n_numeric, n_lines;
};

// The kernels read prototypes as lines: one for each numeric column, then one for each level, with four
// clusters to a float4. Past the last cluster come copies of it, which lose every tie.
__device__ __forceinline__ void write_lines(const Prototypes& prototypes, int first_cluster, float* lines,
                                            int line_floats, int first_cell, int cell_step) {
  for (int cell = first_cell; cell < prototypes.n_lines * line_floats; cell += cell_step) {
    int line = cell / line_floats, cluster = min(first_cluster + cell % line_floats, prototypes.k - 1);
    lines[cell] = line < prototypes.n_numeric ? prototypes.centres(cluster, line)
                                              : prototypes.table(line - prototypes.n_numeric, cluster);
  }
}

// For lines too many for shared memory.
__global__ void __launch_bounds__(THREADS)
    write_global_lines(Prototypes prototypes, float* lines, int line_floats) {
  write_lines(prototypes, 0, lines, line_floats, grid_thread(), grid_threads());
}

// A stage is as many clusters as the lines hold at once.
struct Stages {
  const float4* global_lines;  // null if each block writes its own to shared memory
  int clusters, line_quads;
};

struct Shares {
  float numeric, categorical;
};

template <class Code> __device__ __forceinline__ Shares row_shares(const Rows<Code>& rows, Index row,
                                                                   const Prototypes& prototypes) {
  float numeric = 0, categorical = 0;
  rows.numbers.walk(row, rows.n_numeric, [&](int column, float number) {
    float gap = __fsub_rn(prototypes.middle[column], __fmul_rn(prototypes.scales[column], number));
    float term = fmaf(__fmul_rn(prototypes.k, gap), gap, prototypes.spread[column]);
    if (number == number) numeric = __fadd_rn(numeric, term);
  });
  rows.codes.walk(row, rows.n_categorical,
                  [&](int, int code) { categorical = __fadd_rn(categorical, prototypes.level_sums[code]); });
  return {numeric > 0 ? __fdiv_rn(prototypes.numeric_share, numeric) : 0.0f,
          categorical > 0 ? __fdiv_rn(prototypes.categorical_share, categorical) : 0.0f};
}

// costs[c] = update(costs[c], line[c]), with 16-byte loads.
template <int Tile, class Update>
__device__ __forceinline__ void apply_line(float (&costs)[Tile], const float4* line, Update update) {
#pragma unroll
  for (int c = 0; c < Tile; c += 4) {
    float4 quad = line[c / 4];
    costs[c] = update(costs[c], quad.x);
    costs[c + 1] = update(costs[c + 1], quad.y);
    costs[c + 2] = update(costs[c + 2], quad.z);
    costs[c + 3] = update(costs[c + 3], quad.w);
  }
}

__device__ __forceinline__ float add_gap(float cost, float centre, float x) {
  float gap = __fsub_rn(centre, x);
  return fmaf(gap, gap, cost);
}

template <int Tile, class Code>
__device__ __forceinline__ void add_numeric(float (&costs)[Tile], const Rows<Code>& rows, Index row,
                                            const float* scales, const float4* lines, int line_quads) {
  rows.numbers.walk(row, rows.n_numeric, [&](int column, float number) {
    if (number != number) return;
    float x = __fmul_rn(scales[column], number);
    apply_line(costs, lines + column * line_quads, [=](float cost, float centre) { return add_gap(cost, centre, x); });
  });
}

template <int Tile, class Code>
__device__ __forceinline__ void add_categorical(float (&costs)[Tile], const Rows<Code>& rows, Index row,
                                                const float4* lines, int line_quads) {
  rows.codes.walk(row, rows.n_categorical, [&](int, int code) {
    const float4* line = lines + (rows.n_numeric + code) * line_quads;
    apply_line(costs, line, [](float cost, float entry) { return __fadd_rn(cost, entry); });
  });
}

// Shows the visitor each row's costs in cluster order, between a `begin` and an `end` for each stage.
// A row stays with one thread through all stages.
template <int Tile, bool WithShares, bool InShared, class Code, class Visitor>
__device__ __forceinline__ void visit_costs(const Rows<Code>& rows, const Prototypes& prototypes,
                                            const Stages& stages, Visitor visitor) {
  extern __shared__ float4 shared_lines[];
  const float4* lines = InShared ? shared_lines : stages.global_lines;
  for (int first = 0; first < prototypes.k; first += stages.clusters) {
    if (InShared) {
      __syncthreads();  // the last stage has been read
      write_lines(prototypes, first, &shared_lines->x, 4 * stages.line_quads, threadIdx.x, THREADS);
      __syncthreads();  // this stage has been written
    }
    int clusters = min(stages.clusters, prototypes.k - first);
    for (Index row = grid_thread(); row < rows.n_rows; row += grid_threads()) {
      Shares shares = WithShares ? row_shares(rows, row, prototypes) : Shares{};
      visitor.begin(row, first);
      for (int tile = 0; tile < clusters; tile += Tile) {
        float costs[Tile] = {}, categorical[Tile] = {};
        add_numeric(costs, rows, row, prototypes.scales, lines + tile / 4, stages.line_quads);
        add_categorical(WithShares ? categorical : costs, rows, row, lines + tile / 4, stages.line_quads);
#pragma unroll
        for (int c = 0; c < Tile; ++c) {
          if (WithShares)
            costs[c] = fmaf(shares.numeric, costs[c], __fmul_rn(shares.categorical, categorical[c]));
          visitor.see(row, first + tile + c, costs[c]);
        }
      }
      visitor.end(row);
    }
  }
}

struct KeepAll {
  float* costs;  // column-major
  Index n_rows;
  int k;

  __device__ __forceinline__ void begin(Index, int) {}
  __device__ __forceinline__ void see(Index row, int cluster, float cost) {
    if (cluster < k) costs[cluster * n_rows + row] = cost;
  }
  __device__ __forceinline__ void end(Index) {}
};

// Between stages, the best so far waits in the outputs.
struct KeepLowest {
  int* labels;
  float* lowest;
  int label;
  float best;

  __device__ __forceinline__ void begin(Index row, int first_cluster) {
    label = first_cluster ? labels[row] : 0;
    best = first_cluster ? lowest[row] : infinity();
  }
  __device__ __forceinline__ void see(Index, int cluster, float cost) {
    if (cost < best) best = cost, label = cluster;
  }
  __device__ __forceinline__ void end(Index row) {
    labels[row] = label;
    lowest[row] = best;
  }
};

// As many blocks on a multiprocessor as leave each thread the registers that it needs.
template <bool WithShares, bool InShared> constexpr int RESIDENT_BLOCKS = WithShares ? 2 : (InShared ? 4 : 3);

template <class Code, int Tile, bool WithShares, bool InShared>
__global__ void __launch_bounds__(THREADS, (RESIDENT_BLOCKS<WithShares, InShared>))
    all_costs(Rows<Code> rows, Prototypes prototypes, Stages stages, float* costs) {
  visit_costs<Tile, WithShares, InShared>(rows, prototypes, stages,
                                          KeepAll{costs, rows.n_rows, prototypes.k});
}

template <class Code, int Tile, bool WithShares, bool InShared>
__global__ void __launch_bounds__(THREADS, (RESIDENT_BLOCKS<WithShares, InShared>))
    nearest(Rows<Code> rows, Prototypes prototypes, Stages stages, int* labels, float* lowest) {
  visit_costs<Tile, WithShares, InShared>(rows, prototypes, stages, KeepLowest{labels, lowest});
}

// The wide path: see screen.py. A warp scales a centre for the matrix product, and sums its squares.
__global__ void __launch_bounds__(THREADS) scale_centres(Prototypes prototypes, float* factors, float* squares) {
  for (Index cluster = grid_thread() / WARP; cluster < prototypes.k; cluster += grid_threads() / WARP) {
    float square = 0;
    for (int column = threadIdx.x % WARP; column < prototypes.n_numeric; column += WARP) {
      float centre = prototypes.centres(cluster, column);
      factors[cluster * prototypes.n_numeric + column] = centre * prototypes.scales[column];
      square = fmaf(centre, centre, square);
    }
    square = warp_sum(square);
    if (threadIdx.x % WARP == 0) squares[cluster] = square;
  }
}

struct Screen {
  Matrix<float> products;  // (rows, k)
  const float* squares;
  float error, underflow;
};

// Labels each row from its products. Only if several clusters could win are their exact costs computed.
template <class Code> __global__ void __launch_bounds__(THREADS, 2)
    settle(Rows<Code> rows, Prototypes prototypes, Screen screen, int* labels) {
  for (Index row = grid_thread(); row < rows.n_rows; row += grid_threads()) {
    float row_square = 0;
    rows.numbers.walk(row, rows.n_numeric, [&](int column, float number) {
      float x = prototypes.scales[column] * number;
      row_square = fmaf(x, x, row_square);
    });
    auto bounds = [&](int cluster, float& lower, float& upper) {
      float estimate = screen.squares[cluster] - 2 * screen.products(row, cluster);
      float size = screen.squares[cluster] + row_square;
      rows.codes.walk(row, rows.n_categorical, [&](int, int code) {
        float entry = prototypes.table(code, cluster);
        estimate += entry, size += fmaxf(entry, -entry);
      });
      float error = fmaf(screen.error, size, screen.underflow);
      lower = estimate - error, upper = estimate + error;
    };
    float lower, upper, limit = infinity(), lowest = infinity(), second = infinity();
    int label = 0;
    for (int cluster = 0; cluster < prototypes.k; ++cluster) {
      bounds(cluster, lower, upper);
      limit = fminf(limit, upper), second = fminf(second, fmaxf(lower, lowest));
      if (lower < lowest) lowest = lower, label = cluster;
    }
    if (!(second > limit)) {  // so also if a missing number has made every bound NaN
      lowest = infinity(), label = 0;
      for (int cluster = 0; cluster < prototypes.k; ++cluster) {
        bounds(cluster, lower, upper);
        if (lower > limit) continue;
        float cost = 0;
        rows.numbers.walk(row, rows.n_numeric, [&](int column, float number) {
          float x = __fmul_rn(prototypes.scales[column], number);
          if (number == number) cost = add_gap(cost, prototypes.centres(cluster, column), x);
        });
        rows.codes.walk(row, rows.n_categorical,
                        [&](int, int code) { cost = __fadd_rn(cost, prototypes.table(code, cluster)); });
        if (cost < lowest) lowest = cost, label = cluster;
      }
    }
    labels[row] = label;
  }
}
