// `Backend.take` for cells and positions of every width, where CuPy would compile a kernel for each.

// Steps are in cells.
struct Cells {
  void* cells;
  Index row_step, column_step, bytes;
};

template <class T> __device__ __forceinline__ T& cell(const Cells& matrix, Index row, Index column) {
  return static_cast<T*>(matrix.cells)[row * matrix.row_step + column * matrix.column_step];
}

__global__ void __launch_bounds__(THREADS)
    gather(Cells from, Cells positions, Cells to, Index n_rows, Index n_columns) {
  for (Index index = grid_thread(); index < n_rows * n_columns; index += grid_threads()) {
    Index row = index % n_rows, column = index / n_rows;
    Index position = positions.bytes == 4 ? cell<int>(positions, row, 0) : cell<Index>(positions, row, 0);
    if (from.bytes == 1) cell<char>(to, row, column) = cell<char>(from, position, column);
    if (from.bytes == 2) cell<short>(to, row, column) = cell<short>(from, position, column);
    if (from.bytes == 4) cell<int>(to, row, column) = cell<int>(from, position, column);
    if (from.bytes == 8) cell<Index>(to, row, column) = cell<Index>(from, position, column);
  }
}
