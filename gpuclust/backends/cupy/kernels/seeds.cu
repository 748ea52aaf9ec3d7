// The operations of seeds.py. All but the costs run in one block, since a sample is small and they need its sums.

struct Spacing {
  const float *scales, *mismatches;
  const Index* stand_ins;
  Index no_level;
  float resolution;
};

__global__ void __launch_bounds__(THREADS)
    costs_at(AnyRows rows, AnyRows seeds, Spacing spacing, const Index* positions, Index count, float* costs) {
  for (Index index = grid_thread(); index < count * rows.n_rows; index += grid_threads()) {
    Index seed = positions[index / rows.n_rows], row = index % rows.n_rows;
    float cost = 0;
    rows.numbers.walk(row, rows.n_numeric, [&](int column, float number) {
      float own = seeds.numbers(seed, column), scale = spacing.scales[column];
      float gap = __fsub_rn(own == own ? __fmul_rn(scale, own) : 0, __fmul_rn(scale, number));
      if (number == number) cost = fmaf(gap, gap, cost);
    });
    for (int column = 0; column < rows.n_categorical; ++column) {
      Index own = seeds.code(seed, column), code = rows.code(row, column);
      if (own == spacing.no_level) own = spacing.stand_ins[column];
      float mismatch = __fmul_rn(spacing.mismatches[column], own == spacing.no_level ? 0.5f : 1.0f);
      if (code != own && code != spacing.no_level) cost = __fadd_rn(cost, mismatch);
    }
    costs[index] = cost > spacing.resolution ? cost : 0;
  }
}

// Each thread adds up a stretch of the rows, and then finds the draws that fall in it. `closest` may be null.
__global__ void __launch_bounds__(THREADS)
    draw(const double* weights, const float* closest, Index n_rows, const double* draws, Index count, Index* positions) {
  auto mass = [&](Index row) { return __dmul_rn(weights[row], closest ? closest[row] : 1.0f); };
  Index start = n_rows * threadIdx.x / THREADS, stop = n_rows * (threadIdx.x + 1) / THREADS;
  double own = 0, before = 0, total = 0;
  for (Index row = start; row < stop; ++row) own += mass(row);
  const double* sums = share(own);
  for (int thread = 0; thread < THREADS; total += sums[thread++])
    if (thread == threadIdx.x) before = total;
  for (Index at = 0; at < count; ++at) {
    double target = draws[at] * total, sum = 0;
    if (!total && threadIdx.x == 0) positions[at] = 0;
    if (target <= before || target > before + own) continue;
    Index row = start;
    while (before + (sum += mass(row)) < target) ++row;
    positions[at] = row;
  }
}

__global__ void __launch_bounds__(THREADS)
    lowest(const double* keys, const float* closest, Index n_rows, Index* position) {
  double key = infinity();
  Index first = 0;
  for (Index row = threadIdx.x; row < n_rows; row += THREADS)
    if (closest[row] > 0 && keys[row] < key) key = keys[row], first = row;
  double least = block_min(key);
  first = block_min(key == least ? first : infinity());
  if (threadIdx.x == 0) *position = first;
}

__global__ void __launch_bounds__(THREADS) keep_best(const float* costs, const Index* candidates,
    Index count, const double* weights, float* closest, Index n_rows, double tie, Index* picked) {
  Index best = 0;
  double least = infinity();
  for (Index at = 0; count > 1 && at < count; ++at) {
    double total = 0;
    for (Index row = threadIdx.x; row < n_rows; row += THREADS)
      total += fminf(costs[at * n_rows + row], closest[row]) * weights[row];
    total = block_sum(total);
    if (total * (1 + tie) < least) best = at, least = total;
  }
  for (Index row = threadIdx.x; row < n_rows; row += THREADS) {
    if (row == candidates[best] && closest[row] > 0) *picked = row;
    closest[row] = fminf(closest[row], costs[best * n_rows + row]);
  }
}
