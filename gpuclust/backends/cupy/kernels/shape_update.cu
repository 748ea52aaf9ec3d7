// From tallies to the costs of clusters with a shape: `fit_shapes` of shape_contract.py.
// A warp takes a cluster, and its lanes share out the levels and the features, of which at most 32 are shaped.

constexpr int LANES = 16;  // clusters to a line, as in shapes.py
constexpr double TWO_PI = 6.283185307179586;

struct Prior {
  const int* order;
  const double *weights, *floors;
  const Index* level_starts;
  const double* level_weights;
  double own_shape, shape_rows, own_frequencies, frequency_rows, least_count, size_share;
};

struct Tallies {
  const double* values;
  Index k, width;
};

__device__ __forceinline__ double ratio(double top, double bottom) { return bottom > 0 ? top / bottom : 0.0; }

struct Moments {
  double present, mean, scatter;

  __device__ __forceinline__ Moments(const double* tally, const Sections& at, int feature) {
    const double* cells = tally + at.moments + feature;
    present = tally[0] - cells[0];
    mean = ratio(cells[at.n_features], present);
    scatter = fmax(cells[2 * at.n_features] - cells[at.n_features] * mean, 0.0);
  }
};

// pool = each feature's pooled variance, each level's count, and the weight of all rows.
__global__ void __launch_bounds__(THREADS) pool_clusters(Tallies level, Sections at, Prior prior, double* pool) {
  for (Index index = grid_thread(); index <= at.n_features + at.n_levels; index += grid_threads()) {
    Index code = index - at.n_features;
    double total = 0, present = 0;
    for (const double* tally = level.values; tally < level.values + level.k * level.width; tally += level.width) {
      if (code >= 0) {
        total += tally[code < at.n_levels ? at.counts + code : 0];
      } else {
        Moments own(tally, at, prior.order[index]);
        total += own.scatter, present += own.present;
      }
    }
    pool[index] = code < 0 ? ratio(total, present) : code < at.n_levels ? fmax(total, prior.least_count) : total;
  }
}

// One cluster. Each `price_` method writes its lines, and adds its lane's part of the two sums.
struct Cluster {
  const Sections& at;
  const Prior& prior;
  const double *tally, *pool;
  float* lines;
  int lane;
  double constant, entropy;

  __device__ __forceinline__ void write(Index line, double value) { lines[line * LANES] = value; }

  __device__ __forceinline__ double trust(const Moments& own) const {
    return prior.own_shape * own.present / (own.present + prior.shape_rows);
  }

  __device__ __forceinline__ double variance(int i, const Moments& own) const {
    return ratio(trust(own), own.present) * own.scatter + (1 - trust(own)) * pool[i] + prior.floors[i];
  }

  __device__ __forceinline__ void write_feature(int i, const Moments& own, double part) {
    write(at.n_levels + 2 + i, own.mean);
    write(at.n_levels + 2 + at.n_features + i, part);
    constant += part, entropy += part * own.present;
  }

  __device__ __forceinline__ void price_levels() {
    const double *counts = tally + at.counts, *overall = pool + at.n_features;
    for (int column = 0; prior.level_starts[column] < at.n_levels; ++column) {
      Index first = prior.level_starts[column] + lane, stop = prior.level_starts[column + 1];
      double votes = 0, all_votes = 0;
      for (Index code = first; code < stop; code += WARP) votes += counts[code], all_votes += overall[code];
      votes = warp_sum(votes), all_votes = warp_sum(all_votes);
      double shrink = prior.own_frequencies / (votes + prior.frequency_rows);
      for (Index code = first; code < stop; code += WARP) {
        double frequency = shrink * counts[code] + (1 - shrink * votes) * (overall[code] / all_votes);
        double cost = -prior.level_weights[column] * log(frequency);
        write(code, cost);
        entropy += counts[code] * cost;
      }
    }
    if (lane == 0) write(at.n_levels, 0);
  }

  __device__ __forceinline__ void price_loose() {
    int d = at.n_shaped, count = at.n_features;
    for (int i = d + lane; i < count; i += WARP) {
      Moments own(tally, at, i);
      double half = prior.weights[i] / 2, precision = half / variance(i, own);
      write(at.n_levels + 2 + 2 * count + d * (d + 1) / 2 + i - d, sqrt(precision));
      write_feature(i, own, half * log(TWO_PI * variance(i, own)) + precision * prior.floors[i]);
      entropy += precision * own.scatter;
    }
  }

  // The sum of the products of two features' gaps.
  __device__ __forceinline__ double cross_of(int a, const Moments& of_a, int b, const Moments& of_b) const {
    int pair = max(a, b) * (max(a, b) - 1) / 2 + min(a, b);
    const double *sums = tally + at.moments + at.n_features, *beside = tally + at.beside_missing;
    double both = of_a.present - tally[at.moments + b] + tally[at.both_missing + pair];
    return tally[at.products + pair] - of_b.mean * (sums[a] - beside[b * at.n_shaped + a]) -
           of_a.mean * (sums[b] - beside[a * at.n_shaped + b]) + of_a.mean * of_b.mean * both;
  }

  // Lane i has feature i. `work` has room for three (d, d) matrices.
  __device__ __forceinline__ void price_shaped(double* work) {
    int d = at.n_shaped, i = min(lane, d - 1);
    if (d == 0) return;
    bool mine = lane < d;
    double *cross = work, *covariance = work + d * d, *factors = work + 2 * d * d;
    Moments own(tally, at, prior.order[i]);
    double own_variance = variance(i, own);
    for (int j = 0; mine && j <= i; ++j) {
      Moments other(tally, at, prior.order[j]);
      double sum = j == i ? own.scatter : cross_of(prior.order[i], own, prior.order[j], other);
      double shrink = sqrt(ratio(trust(own), own.present) * ratio(trust(other), other.present));
      cross[i * d + j] = sum, covariance[i * d + j] = j == i ? own_variance : shrink * sum;
    }
    // The inverse of the Cholesky factor, a row at a time. Slopes take the place of the covariances above.
    for (int row = 0; row < d; ++row) {
      __syncwarp();  // the earlier rows are written
      double slope = 0, factor = lane == row;
      for (int j = 0; lane < row && j <= lane; ++j) slope += factors[lane * d + j] * covariance[row * d + j];
      if (lane < row) covariance[lane * d + row] = slope;
      double left = covariance[row * d + row] - warp_sum(slope * slope);
      __syncwarp();  // the slopes are written
      for (int earlier = lane; earlier < row; ++earlier)
        factor -= covariance[earlier * d + row] * factors[earlier * d + lane];
      if (lane <= row) factors[row * d + lane] = factor / sqrt(left);
    }
    __syncwarp();  // the last row is written

    const double* row = factors + i * d;
    double half = mine ? prior.weights[i] / 2 : 0.0, shared = -half * log(row[i] * row[i] * own_variance);
    for (int j = 0; mine && j <= i; ++j) {
      write(at.n_levels + 2 + 2 * at.n_features + i * (i + 1) / 2 + j, sqrt(half) * row[j]);
      double spread = row[j] * cross[j * d + j];
      for (int earlier = 0; earlier < j; ++earlier) spread += 2 * row[earlier] * cross[j * d + earlier];
      entropy += half * row[j] * spread;
      shared += half * row[j] * row[j] * prior.floors[j];
    }
    shared = warp_sum(shared) * ratio(half, warp_sum(half));
    if (mine) write_feature(i, own, half * log(TWO_PI * own_variance) + shared);
  }
};

__global__ void __launch_bounds__(THREADS) fit_shapes(Tallies clusters, Sections at, Prior prior, const double* pool,
                                                      double* work, Index n_lines, float* lines, double* entropies) {
  int lane = threadIdx.x % WARP;
  Index padded = (clusters.k + LANES - 1) / LANES * LANES;
  for (Index index = grid_thread() / WARP; index < padded; index += grid_threads() / WARP) {
    float* own_lines = lines + index / LANES * n_lines * LANES + index % LANES;
    Cluster cluster{at, prior, clusters.values + index * clusters.width, pool, own_lines, lane, 0, 0};
    if (index >= clusters.k) {
      for (Index line = lane; line < n_lines; line += WARP)
        cluster.write(line, line == at.n_levels + 1 ? infinity() : 0.0f);
      continue;
    }
    cluster.price_levels();
    cluster.price_loose();
    cluster.price_shaped(work + index * 3 * at.n_shaped * at.n_shaped);
    double constant = warp_sum(cluster.constant), entropy = warp_sum(cluster.entropy), size = cluster.tally[0];
    if (lane > 0) continue;
    double surprise = size > 0 ? -log(size / pool[at.n_features + at.n_levels]) : 0.0;
    cluster.write(at.n_levels + 1, size > 0 ? constant + surprise : infinity());
    entropies[index] = entropy + prior.size_share * size * surprise;
  }
}
