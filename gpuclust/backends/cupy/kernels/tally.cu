// The clusters' fixed-point totals. Integer sums are exact, so the order of the atomic adds changes nothing.

// Moves each row whose label changed to its new cluster, and reads no other. Without `old_labels`, adds all.
template <class Code, bool Weighted, bool AllPrivate> __global__ void __launch_bounds__(THREADS, 3)
    move_rows(Rows<Code> rows, const int* labels, const int* old_labels, Tally tally) {
  extern __shared__ unsigned words[];
  int missing = 1, sums = missing + rows.n_numeric, squares = sums + rows.n_numeric;
  int counts = squares + rows.n_numeric;
  for (int word = threadIdx.x; word < tally.k * tally.private_words; word += THREADS) words[word] = 0;
  __syncthreads();  // the words are zero

  for (Index row = grid_thread(); row < rows.n_rows; row += grid_threads()) {
    int to = labels[row], from = old_labels ? old_labels[row] : -1;
    if (to == from) continue;
    // Rounding is symmetric, so a row of negative weight takes out just what the row put in.
#pragma unroll 1
    for (int sign = old_labels ? -1 : 1; sign <= 1; sign += 2) {
      TallyLine<Weighted, AllPrivate> line(tally, words, sign > 0 ? to : from, sums);
      double weight = sign * (Weighted ? rows.weights[row] : 1.0);
      Fixed fixed_weight = __double2ll_rn(weight * tally.units[0]);
      line.add_weight(0, fixed_weight, sign);
      rows.numbers.walk(row, rows.n_numeric, [&](int column, double x) {
        if (x != x) return line.add_weight(missing + column, fixed_weight, sign);
        line.add(sums + column, __double2ll_rn(weight * x * tally.units[sums + column]));
        line.add(squares + column, __double2ll_rn(weight * x * x * tally.units[squares + column]));
      });
      rows.codes.walk(row, rows.n_categorical,
                      [&](int, int code) { line.add_weight(counts + code, fixed_weight, sign); });
    }
  }
  __syncthreads();  // every row is in

  Fixed one_row = __double2ll_rn(tally.units[0]);
  for (int index = threadIdx.x; index < tally.k * tally.private_cells; index += THREADS) {
    TallyLine<Weighted, AllPrivate> line(tally, words, index / tally.private_cells, sums);
    int cell = index % tally.private_cells;
    bool has_high_word = Weighted || (cell >= sums && cell < counts);
    Fixed total =
        has_high_word ? Fixed(line.high[cell]) << 32 | line.low[cell] : int(line.low[cell]) * one_row;
    if (total) atomicAdd(line.cells + cell, total);
  }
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
