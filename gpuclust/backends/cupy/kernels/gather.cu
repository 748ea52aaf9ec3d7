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
    auto copy = [&](auto word) {
      cell<decltype(word)>(to, row, column) = cell<decltype(word)>(from, position, column);
    };
    if (from.bytes == 1) copy(char());
    if (from.bytes == 2) copy(short());
    if (from.bytes == 4) copy(int());
    if (from.bytes == 8) copy(Index());
  }
}
