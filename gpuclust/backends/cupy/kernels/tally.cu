// The clusters' fixed-point totals. Integer sums are exact, so the order of the atomic adds changes nothing.

// A block gathers the first `private_cells` of each cluster's line in shared memory, and the rest, if any,
// goes straight to global memory.
struct Tally {
  Fixed* cells;
  const double* units;
  int k, width, private_cells, private_words;
};

// Shared memory adds 32-bit words natively, and 64-bit ones only in a compare-and-swap loop. So a cell is a
// low word and a high word. Without weights, the cells that count rows have no high word, and count in ones.
template <bool Weighted> struct BlockTally {
  Tally tally;
  unsigned* words;
  int first_sum, end_of_squares;

  __device__ __forceinline__ unsigned* low(int cluster, int cell) const {
    return words + cluster * tally.private_words + cell;
  }
  __device__ __forceinline__ unsigned* high(int cluster, int cell) const {
    return low(cluster, cell) + tally.private_cells - (Weighted ? 0 : first_sum);
  }
  __device__ __forceinline__ void add_global(int cluster, int cell, Fixed term) const {
    atomicAdd(tally.cells + Index(cluster) * tally.width + cell, term);
  }

  __device__ __forceinline__ void add(int cluster, int cell, Fixed term) const {
    if (cell >= tally.private_cells) return add_global(cluster, cell, term);
    unsigned low_term = term, before = atomicAdd(low(cluster, cell), low_term);
    unsigned carry = before + low_term < before;
    atomicAdd(high(cluster, cell), unsigned(term >> 32) + carry);
  }

  // `from` is negative for a row that was in no cluster.
  __device__ __forceinline__ void move(int from, int to, int cell, Fixed term) const {
    add(to, cell, term);
    if (from >= 0) add(from, cell, -term);
  }

  __device__ __forceinline__ void move_weight(int from, int to, int cell, Fixed weight) const {
    if (Weighted || cell >= tally.private_cells) return move(from, to, cell, weight);
    atomicAdd(low(to, cell), 1u);
    if (from >= 0) atomicAdd(low(from, cell), -1u);
  }

  __device__ __forceinline__ void flush() const {
    Fixed one_row = __double2ll_rn(tally.units[0]);
    for (int index = threadIdx.x; index < tally.k * tally.private_cells; index += THREADS) {
      int cluster = index / tally.private_cells, cell = index % tally.private_cells;
      bool wide = Weighted || (cell >= first_sum && cell < end_of_squares);
      Fixed total = wide ? Fixed(*high(cluster, cell)) << 32 | *low(cluster, cell)
                         : int(*low(cluster, cell)) * one_row;
      if (total) add_global(cluster, cell, total);
    }
  }
};

// Moves each row whose label changed to its new cluster, and reads no other. Without `old_labels`, adds all.
template <class Code, bool Weighted>
__global__ void __launch_bounds__(THREADS, 4)
    move_rows(Rows<Code> rows, const int* labels, const int* old_labels, Tally tally) {
  extern __shared__ unsigned words[];
  int missing = 1, sums = missing + rows.n_numeric, squares = sums + rows.n_numeric;
  int counts = squares + rows.n_numeric;
  BlockTally<Weighted> block{tally, words, sums, counts};
  for (int word = threadIdx.x; word < tally.k * tally.private_words; word += THREADS) words[word] = 0;
  __syncthreads();  // the words are zero

  for (Index row = grid_thread(); row < rows.n_rows; row += grid_threads()) {
    int to = labels[row], from = old_labels ? old_labels[row] : -1;
    if (to == from) continue;
    double weight = Weighted ? rows.weights[row] : 1.0;
    Fixed fixed_weight = __double2ll_rn(weight * tally.units[0]);
    block.move_weight(from, to, 0, fixed_weight);
    for (int column = 0; column < rows.n_numeric; ++column) {
      double x = rows.numbers(row, column);
      if (x != x) {
        block.move_weight(from, to, missing + column, fixed_weight);
        continue;
      }
      block.move(from, to, sums + column, __double2ll_rn(weight * x * tally.units[sums + column]));
      block.move(from, to, squares + column, __double2ll_rn(weight * x * x * tally.units[squares + column]));
    }
    for (int column = 0; column < rows.n_categorical; ++column)
      block.move_weight(from, to, counts + rows.codes(row, column), fixed_weight);
  }
  __syncthreads();  // every row is in
  block.flush();
}

// total += the sum of weight * cost, in fixed point. `weights` may be null.
__global__ void __launch_bounds__(THREADS)
    sum_costs(const float* costs, const double* weights, Index count, double unit, long long* total) {
  Fixed sum = 0;
  for (Index row = grid_thread(); row < count; row += grid_threads())
    sum += __double2ll_rn(costs[row] * (weights ? weights[row] : 1.0) * unit);
  sum = warp_sum(sum);
  if (threadIdx.x % WARP == 0) atomicAdd(reinterpret_cast<Fixed*>(total), sum);
}
