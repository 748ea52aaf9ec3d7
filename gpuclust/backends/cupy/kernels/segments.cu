// sums[row][segment] = the sum of values[row][starts[segment] : starts[segment + 1]].
// CuPy's own add.reduceat takes about ten launches, and loses digits by subtracting running sums.
__global__ void __launch_bounds__(THREADS) add_segments(Matrix<double> values, Index n_rows, Index n_columns,
                                                        const Index* starts, Index n_segments, double* sums) {
  for (Index index = grid_thread(); index < n_rows * n_segments; index += grid_threads()) {
    Index row = index / n_segments, segment = index % n_segments;
    Index stop = segment + 1 < n_segments ? starts[segment + 1] : n_columns;
    double sum = 0;
    for (Index column = starts[segment]; column < stop; ++column) sum += values(row, column);
    sums[index] = sum;
  }
}
