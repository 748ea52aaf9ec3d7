// The k-sized operations of fused.py. Products that feed a sum name their rounding, so that the costs equal
// the CPU's to the bit.

enum Rule { FREQUENCY, LIANG, HUANG, MATCHING, GRD, NG, CAO };

struct Formula {
  const double *weights, *inverse_units, *level_totals;
  const float* scales;
  const Index *starts, *column_of_level;
  int rule, n_numeric, n_categorical, n_levels;

  __device__ __forceinline__ int n_columns() const { return n_numeric + n_categorical; }
  __device__ __forceinline__ int first_count() const { return 1 + 3 * n_numeric; }
};

// One cluster in one column.
struct Summary {
  double present, centre, purity, cost;  // the centre is a mean or a mode; the cost is weighted
};

struct Clusters {
  const long long* tally;  // if not null, `values` are still to be written
  double* values;
  Summary* summaries;  // (k, columns)
  Index k, width;
};

// The sum of the lines of `count` clusters.
struct Line {
  const Formula& formula;
  const Clusters& clusters;
  Index cluster, count;

  __device__ __forceinline__ double operator[](int cell) const {
    double sum = 0;
#pragma unroll 1
    for (Index at = cluster * clusters.width + cell, left = count; left; --left, at += clusters.width)
      sum +=
          clusters.tally ? __dmul_rn(clusters.tally[at], formula.inverse_units[cell]) : clusters.values[at];
    return sum;
  }
};

__device__ __forceinline__ double ratio(double top, double bottom) { return bottom > 0 ? top / bottom : 0; }

// With the scatter, not weighted yet, as its cost.
__device__ __forceinline__ Summary summarize(const Line& line, int column) {
  const Formula& formula = line.formula;
  int r = formula.n_numeric;
  if (column < r) {
    double present = line[0] - line[1 + column], sum = line[1 + r + column], mean = ratio(sum, present);
    return {present, mean, 0, fmax(line[1 + 2 * r + column] - __dmul_rn(sum, mean), 0.0)};
  }
  int first = formula.starts[column - r], stop = formula.starts[column - r + 1], mode = first;
  double votes = 0, purity = 0, highest = -1;
#pragma unroll 1
  for (int level = first; level < stop; ++level) {
    double count = line[formula.first_count() + level];
    double score = formula.rule == CAO ? ratio(count * count, formula.level_totals[level]) : count;
    if (score > highest) highest = score, mode = level;
    votes += count;
  }
#pragma unroll 1
  for (int level = first; level < stop && formula.rule == FREQUENCY; ++level) {
    double frequency = ratio(line[formula.first_count() + level], votes);
    purity += __dmul_rn(frequency, frequency);
  }
  return {votes, double(mode), purity, fmax(votes * (1 - purity), 0.0)};
}

struct Outcome {
  Fixed fingerprint, has_empty;
  double objective;
};

// `outcome` starts as zeros.
__device__ __forceinline__ void add_fingerprint(const Clusters& clusters, Outcome* outcome) {
  Fixed sum = 0;
  for (Index cell = grid_thread(); cell < clusters.k * clusters.width; cell += grid_threads())
    sum += hash_word(clusters.tally[cell] ^ cell, 0);
  sum = warp_sum(sum);
  if (threadIdx.x % WARP == 0) atomicAdd(&outcome->fingerprint, sum);
  for (Index cluster = grid_thread(); cluster < clusters.k; cluster += grid_threads())
    if (clusters.tally[cluster * clusters.width] <= 0) atomicAdd(&outcome->has_empty, Fixed(1));
}

// `units` is null if no values are wanted.
__global__ void __launch_bounds__(THREADS, 2) read_tally(Clusters clusters, const double* units, long long* words) {
  add_fingerprint(clusters, reinterpret_cast<Outcome*>(words));
  for (Index cell = grid_thread(); units && cell < clusters.k * clusters.width; cell += grid_threads())
    clusters.values[cell] = clusters.tally[cell] / units[cell % clusters.width];
}

// The pass that made a tally. All null without one.
struct Pass {
  double* prototypes;
  const float* table;
  const long long* shared_cost;
  Outcome* outcome;
};

__global__ void __launch_bounds__(THREADS, 2) summarize_all(Formula formula, Clusters clusters, Pass pass) {
  if (clusters.tally) {
    add_fingerprint(clusters, pass.outcome);
    for (Index cell = grid_thread(); cell < clusters.k * clusters.width; cell += grid_threads())
      clusters.values[cell] = clusters.tally[cell] * formula.inverse_units[cell % clusters.width];
  }
  int r = formula.n_numeric;
  for (Index index = grid_thread(); index < clusters.k * formula.n_columns(); index += grid_threads()) {
    int cluster = index / formula.n_columns(), column = index % formula.n_columns();
    Line line{formula, clusters, cluster, 1};
    Summary summary = summarize(line, column);
    summary.cost *= formula.weights[column];
    if (clusters.tally && formula.rule != FREQUENCY && column < r) {
      const double* prototype = pass.prototypes + cluster * clusters.width;
      double gap = summary.centre - ratio(prototype[1 + r + column], prototype[0] - prototype[1 + column]);
      summary.cost += summary.present * gap * gap * formula.weights[column];
    } else if (clusters.tally && formula.rule != FREQUENCY) {
      summary.cost = 0;
#pragma unroll 1
      for (int level = formula.starts[column - r]; level < formula.starts[column - r + 1]; ++level)
        summary.cost += pass.table[level * clusters.k + cluster] * line[formula.first_count() + level];
    }
    clusters.summaries[index] = summary;
  }
}

// What a level costs in a cluster: the tables of core/dissimilarities.py.
__device__ __forceinline__ double level_cost(const Formula& formula, const Clusters& clusters, Index cluster,
                                             int level, const Summary* column) {
  const Summary& own = column[cluster * formula.n_columns()];
  double frequency =
      ratio(clusters.values[cluster * clusters.width + formula.first_count() + level], own.present);
  bool is_mode = own.centre == level;
  if (formula.rule == FREQUENCY) return fmax(1 + own.purity - 2 * frequency, 0.0);
  if (formula.rule == NG) return is_mode ? 1 - frequency : 1;
  if (formula.rule == CAO) return is_mode ? -ratio(frequency, formula.level_totals[level]) : 0;
  if (formula.rule != GRD) return !is_mode;
  if (!is_mode) return clusters.k;
  int others = -1;
  for (Index other = 0; other < clusters.k; ++other)
    others += column[other * formula.n_columns()].centre == level;
  return others;
}

// `sums` gets `Costs.denominators`, one after another, unless it is null.
__global__ void __launch_bounds__(THREADS, 2)
    price(Formula formula, Clusters clusters, Pass pass, float* centres, float* table, float* sums) {
  Index k = clusters.k;
  int r = formula.n_numeric, n_columns = formula.n_columns();
  auto centre = [&](Index cluster, int column) {
    return __fmul_rn(clusters.summaries[cluster * n_columns + column].centre, formula.scales[column]);
  };
  auto entry = [&](Index cluster, int level) -> float {
    if (level == formula.n_levels) return 0;
    int column = r + formula.column_of_level[level];
    return level_cost(formula, clusters, cluster, level, clusters.summaries + column) *
           formula.weights[column];
  };
  for (Index cell = grid_thread(); cell < k * r; cell += grid_threads())
    centres[cell] = centre(cell / r, cell % r);
  for (Index cell = grid_thread(); cell < k * (formula.n_levels + 1); cell += grid_threads())
    table[cell] = entry(cell % k, cell / k);

  for (Index column = grid_thread(); sums && column < r; column += grid_threads()) {
    double middle = 0, spread = 0;
    for (Index cluster = 0; cluster < k; ++cluster) middle += centre(cluster, column);
    middle /= k;
    for (Index cluster = 0; cluster < k; ++cluster) {
      double gap = centre(cluster, column) - middle;
      spread += __dmul_rn(gap, gap);
    }
    sums[column] = middle, sums[r + column] = spread;
  }
  int lane = threadIdx.x % WARP;
  for (Index level = grid_thread() / WARP; sums && level <= formula.n_levels;
       level += grid_threads() / WARP) {
    double sum = 0;  // of equal float32 terms, so exact in any order
    for (Index cluster = lane; cluster < k; cluster += WARP) sum += entry(cluster, level);
    sum = warp_sum(sum);
    if (lane == 0) sums[2 * r + level] = sum;
  }

  if (!pass.outcome || blockIdx.x) return;
  double cost = 0;
  for (Index index = threadIdx.x; index < k * n_columns; index += THREADS)
    cost += clusters.summaries[index].cost;
  cost = block_sum(cost);
  if (threadIdx.x == 0) pass.outcome->objective = sums ? *pass.shared_cost * formula.inverse_units[0] : cost;
}

// The rest follows `summarize_all` under the rule FREQUENCY.

__global__ void __launch_bounds__(THREADS, 2) scatter(Formula formula, Clusters clusters, double* sums) {
  for (Index cluster = grid_thread(); cluster < clusters.k; cluster += grid_threads()) {
    double sum = 0;
    for (int column = 0; column < formula.n_columns(); ++column)
      sum += clusters.summaries[cluster * formula.n_columns() + column].cost;
    sums[cluster] = sum;
  }
}

// The sum over a column's levels of term(frequency in cluster a, frequency in cluster b).
template <class Term>
__device__ __forceinline__ double add_levels(const Formula& formula, const Clusters& clusters, Index a,
                                             Index b, int column, Term term) {
  auto frequency = [&](Index cluster, int level) {
    double votes = clusters.summaries[cluster * formula.n_columns() + formula.n_numeric + column].present;
    return ratio(clusters.values[cluster * clusters.width + formula.first_count() + level], votes);
  };
  double sum = 0;
#pragma unroll 1
  for (int level = formula.starts[column]; level < formula.starts[column + 1]; ++level)
    sum += term(frequency(a, level), frequency(b, level));
  return sum;
}

__global__ void __launch_bounds__(THREADS, 2) merge_gaps(Formula formula, Clusters clusters, double* gaps) {
  auto squared_gap = [](double x, double y) { return (x - y) * (x - y); };
  int r = formula.n_numeric, n_columns = formula.n_columns();
  for (Index pair = grid_thread(); pair < clusters.k * clusters.k; pair += grid_threads()) {
    Index a = pair / clusters.k, b = pair % clusters.k;
    if (a > b) continue;
    double gap = 0;
    for (int column = 0; column < n_columns; ++column) {
      const Summary &x = clusters.summaries[a * n_columns + column],
                    &y = clusters.summaries[b * n_columns + column];
      double distance = column < r ? squared_gap(x.centre, y.centre)
                                   : add_levels(formula, clusters, a, b, column - r, squared_gap);
      gap += formula.weights[column] * distance * ratio(x.present * y.present, x.present + y.present);
    }
    gaps[pair] = gaps[b * clusters.k + a] = a == b ? infinity() : gap;
  }
}

// A warp takes a cluster. `log_sums` may be null.
__global__ void __launch_bounds__(THREADS, 2)
    between_entropies(Formula formula, Clusters clusters, const double* log_sums, const double* weights,
                      double* sums) {
  Index k = clusters.k;
  for (Index a = grid_thread() / WARP; a < k; a += grid_threads() / WARP) {
    double numeric = 0, categorical = 0;
    for (Index b = threadIdx.x % WARP; b < k; b += WARP) {
      if (a == b) continue;
      double log_sum = log_sums ? log_sums[min(a, b) * k + max(a, b)] : -infinity(), mismatches = 0;
      if (log_sum > -infinity())
        numeric += log(clusters.values[a * clusters.width] * clusters.values[b * clusters.width]) - log_sum;
      for (int column = 0; column < formula.n_categorical; ++column) {
        double agreement =
            add_levels(formula, clusters, a, b, column, [](double x, double y) { return x * y; });
        mismatches += weights[column] * (1 - agreement);
      }
      categorical += fmax(mismatches, 0.0);
    }
    numeric = warp_sum(numeric), categorical = warp_sum(categorical);
    if (threadIdx.x % WARP == 0) sums[a] = numeric / log(10.0), sums[k + a] = categorical;
  }
}

// `sums` is (5, columns), as the fields of `ColumnSums`. It needs no summaries.
__global__ void __launch_bounds__(THREADS, 2)
    column_sums(Formula formula, Clusters clusters, double least_variance, double* sums) {
  constexpr double TWO_PI = 6.283185307179586;
  int r = formula.n_numeric, n_columns = formula.n_columns();
  for (Index column = grid_thread(); column < n_columns; column += grid_threads()) {
    Line all{formula, clusters, 0, clusters.k};
    Summary whole = summarize(all, column);
    double within = 0, deviance = 0, parameters = column < r ? 2 * (whole.cost > 0) : -(whole.present > 0);
    for (Index cluster = 0; cluster < clusters.k; ++cluster)
      within += summarize({formula, clusters, cluster, 1}, column).cost;
    double overall = ratio(whole.cost, whole.present), pooled = ratio(within, whole.present);
    int first = column < r ? 0 : formula.starts[column - r],
        stop = column < r ? 0 : formula.starts[column - r + 1];
    for (Index cluster = 0; cluster < clusters.k; ++cluster) {
      Line line{formula, clusters, cluster, 1};
      Summary own = summarize(line, column);
      double variance = fmax((own.cost + 2 * pooled) / (own.present + 2), least_variance * overall);
      if (column < r && overall > 0) deviance += own.present * log(TWO_PI * variance) + own.cost / variance;
#pragma unroll 1
      for (int level = first; level < stop; ++level)
        if (double count = line[formula.first_count() + level]; count > 0)
          deviance -= 2 * count * log(count / own.present);
    }
    for (int level = first; level < stop; ++level) parameters += all[formula.first_count() + level] > 0;
    double* out = sums + column;
    out[0] = within, out[n_columns] = whole.cost, out[2 * n_columns] = whole.present;
    out[3 * n_columns] = deviance, out[4 * n_columns] = parameters;
  }
}

// `Backend.silhouettes`. `weights` may be null.
__global__ void __launch_bounds__(THREADS, 2)
    silhouettes(Matrix<float> costs, Index n_rows, Index k, const int* labels, const double* weights,
                const double* sizes, const double* scatter, double* scores) {
  for (Index row = grid_thread(); row < n_rows; row += grid_threads()) {
    int own = labels[row];
    double weight = weights ? weights[row] : 1, others = sizes[own] - fmin(weight, 1.0);
    double inside = 0, outside = infinity();
    for (int cluster = 0; cluster < k; ++cluster) {
      if (sizes[cluster] <= 0) continue;
      double distance = costs(row, cluster) + scatter[cluster] / sizes[cluster];
      if (cluster == own)
        inside = ratio(distance * sizes[own], others);
      else
        outside = fmin(outside, distance);
    }
    scores[row] = others > 0 ? ratio(outside - inside, fmax(inside, outside)) * weight : 0;
  }
}
