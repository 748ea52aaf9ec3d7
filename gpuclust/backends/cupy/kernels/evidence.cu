// The operations of evidence.py. Sums are in fixed point, or else in a fixed order, and start as zeros.

constexpr double MOST_MARGIN = 50;  // as in evidence.py

__global__ void __launch_bounds__(THREADS)
    farthest(const int* labels, const float* lowest, Index n_rows, Fixed* highest) {
  for (Index row = grid_thread(); row < n_rows; row += grid_threads())
    atomicMax(highest + labels[row], Fixed(__float_as_uint(lowest[row])) << 32 | row);
}

__global__ void __launch_bounds__(THREADS)
    routes(const int* before, const int* after, Index n_rows, Index k, Index* cells, Fixed* counts) {
  for (Index row = grid_thread(); row < n_rows; row += grid_threads())
    atomicAdd(counts + (cells[row] = before[row] * k + after[row]), 1);
}

// `sums` is (2, k, k). The faint chances have the second to themselves, or they would be rounded away.
__global__ void __launch_bounds__(THREADS) doubts(Matrix<float> nats, Index n_rows, Index k,
    const double* flattery, const double* weights, double unit, Fixed* sums) {
  for (Index row = grid_thread(); row < n_rows; row += grid_threads()) {
    float lowest = infinity(), next = infinity();
    int own = 0, second = 0;
    for (int cluster = 0; cluster < k; ++cluster) {
      float cost = nats(row, cluster);
      if (cost < lowest)
        next = lowest, second = own, lowest = cost, own = cluster;
      else if (cost < next)
        next = cost, second = cluster;
    }
    double margin = fmax(__fsub_rn(next, lowest) - flattery[own], 0.0);
    double weight = unit * (weights ? weights[row] : 1.0);
    atomicAdd(sums + own * k + second, __double2ll_rn(weight / (1 + exp(fmin(margin, MOST_MARGIN)))));
    atomicAdd(sums + (k + own) * k + second, __double2ll_rn(weight / (1 + margin)));
  }
}

struct Bins {
  const double *middles, *widths;
  Index count;
  const Index* columns;
  Index n_columns;

  // Among the bins of all the columns.
  __device__ __forceinline__ Index of(const AnyRows& rows, Index row, Index at) const {
    int column = columns[at], first = at * (count + 1);
    if (column >= rows.n_numeric) return first + rows.code(row, column - rows.n_numeric) % unsigned(count + 1);
    double place = (rows.numbers(row, column) - middles[column]) / widths[column] + count / 2.0;
    return first + (place == place ? Index(fmin(fmax(place, 0.0), count - 1.0)) : count);
  }
};

// A line of weights by bin or, if `crossed`, the lower triangle of the square.
__global__ void __launch_bounds__(THREADS)
    count_bins(AnyRows rows, Bins bins, Index crossed, double unit, Fixed* sums) {
  for (Index cell = grid_thread(); cell < rows.n_rows * bins.n_columns; cell += grid_threads()) {
    Index row = cell / bins.n_columns, at = cell % bins.n_columns, own = bins.of(rows, row, at);
    Fixed weight = __double2ll_rn(unit * (rows.weights ? rows.weights[row] : 1.0));
    if (!crossed) atomicAdd(sums + own, weight);
    for (Index other = 0; crossed && other <= at; ++other)
      atomicAdd(sums + own * bins.n_columns * (bins.count + 1) + bins.of(rows, row, other), weight);
  }
}

// A block takes a column. `ranks` is (r, n): each column's rows from the lowest number up, missing ones last.
__global__ void __launch_bounds__(THREADS) graininess(AnyRows rows, const Index* ranks, double* sums) {
  for (int column = blockIdx.x; column < rows.n_numeric; column += gridDim.x) {
    const Index* order = ranks + column * rows.n_rows;
    auto value = [&](Index at) -> double { return rows.numbers(order[at], column); };
    double hidden = 0, cubes = 0;
    for (Index first = threadIdx.x; first < rows.n_rows; first += THREADS) {
      double own = value(first), step = first ? own - value(first - 1) : infinity();
      if (own != own || step == 0) continue;
      Index stop = end_of_run(first, rows.n_rows, [&](Index at) { return value(at) == own; });
      if (stop < rows.n_rows) step = fmin(step, value(stop) - own);
      double weight = rows.weights ? 0 : stop - first;
      for (Index at = first; rows.weights && at < stop; ++at) weight += rows.weights[order[at]];
      hidden += step < infinity() ? weight * step * step : 0, cubes += weight * weight * weight;
    }
    hidden = block_sum(hidden), cubes = block_sum(cubes);
    if (threadIdx.x == 0) sums[column] = hidden, sums[rows.n_numeric + column] = cubes;
  }
}
