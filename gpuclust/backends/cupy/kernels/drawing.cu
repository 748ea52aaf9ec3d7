// The operations of drawing.py.

// Any of the outputs may be null.
struct Hashes {
  Fixed* fingerprints;
  int* buckets;
  Fixed* bucket_weights;
  Index bits;
  double scale;
};

__global__ void __launch_bounds__(THREADS) hash_rows(AnyRows rows, const Fixed* multipliers, Hashes out) {
  for (Index row = grid_thread(); row < rows.n_rows; row += grid_threads()) {
    Fixed word = 0;
    rows.numbers.walk(row, rows.n_numeric,
                      [&](int column, float number) { word += __float_as_uint(number) * multipliers[column]; });
    for (int column = 0; column < rows.n_categorical; ++column)
      word += rows.code(row, column) * multipliers[rows.n_numeric + column];
    word = (word ^ word >> 32) * GOLDEN;
    int bucket = word >> (64 - out.bits);
    if (out.fingerprints) out.fingerprints[row] = word;
    if (out.buckets) out.buckets[row] = bucket;
    if (out.bucket_weights)
      atomicAdd(out.bucket_weights + bucket, rows.weights ? Fixed(ceil(rows.weights[row] * out.scale)) : 1);
  }
}

// A warp takes a key, since one run may hold most of the rows. `weights` may be null.
__global__ void __launch_bounds__(THREADS)
    run_weights(const Fixed* keys, const double* weights, Index count, double* totals) {
  int lane = threadIdx.x % WARP;
  for (Index first = grid_thread() / WARP; first < count; first += grid_threads() / WARP) {
    Index stop = first;
    if (!first || keys[first - 1] != keys[first])
      stop = end_of_run(first, count, [&](Index at) { return keys[at] == keys[first]; });
    double total = weights ? 0 : stop - first;
    for (Index at = first + lane; weights && at < stop; at += WARP) total += weights[at];
    if (weights && stop > first + 1) total = warp_sum(total);
    if (lane == 0) totals[first] = total;
  }
}

__global__ void __launch_bounds__(THREADS)
    priorities(const double* weights, Index count, Index first, Index seed, double* out) {
  for (Index at = grid_thread(); at < count; at += grid_threads())
    out[at] = weights[at] / (((hash_word(first + at, seed) >> 12) + 0.5) * 0x1p-52);
}

// The values are either `floats` or `doubles`.
struct Test {
  const float* floats;
  const double* doubles;
  double limit;
  Index above;
};

// Counts the values that pass in `found`, and lists as many as have room, in no order.
__global__ void __launch_bounds__(THREADS)
    find_positions(Test test, Index count, Index* positions, Index room, Fixed* found) {
  for (Index at = grid_thread(); at < count; at += grid_threads()) {
    double value = test.floats ? test.floats[at] : test.doubles[at];
    if (!(test.above ? value > test.limit : value <= test.limit)) continue;
    if (Index place = atomicAdd(found, 1); place < room) positions[place] = at;
  }
}
