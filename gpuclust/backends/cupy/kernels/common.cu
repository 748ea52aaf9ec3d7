// Compiled in front of every other file. Nothing is included, so NVRTC needs no headers.
// The structs are filled by their namesakes in the Python launchers, field for field.

using Index = long long;
using Fixed = unsigned long long;  // an int64 of a tally: CUDA adds only unsigned ones atomically

constexpr int THREADS = 256;
constexpr int WARP = 32;
constexpr unsigned ALL_LANES = 0xffffffffu;

__device__ __forceinline__ float infinity() { return __int_as_float(0x7f800000); }
__device__ __forceinline__ Index grid_thread() { return Index(blockIdx.x) * THREADS + threadIdx.x; }
__device__ __forceinline__ Index grid_threads() { return Index(gridDim.x) * THREADS; }

template <class T> __device__ __forceinline__ T warp_sum(T value) {
  for (int lanes = WARP / 2; lanes; lanes /= 2) value += __shfl_xor_sync(ALL_LANES, value, lanes);
  return value;
}

// Every thread's value, for all threads of the block to read. It takes BLOCK_BYTES of shared memory.
__device__ __forceinline__ const double* share(double value) {
  extern __shared__ double shared_values[];
  __syncthreads();  // the last values have been read
  shared_values[threadIdx.x] = value;
  __syncthreads();  // these have been written
  return shared_values;
}

template <class Combine> __device__ __forceinline__ double block_fold(double value, Combine combine) {
  for (int lanes = WARP / 2; lanes; lanes /= 2) value = combine(value, __shfl_xor_sync(ALL_LANES, value, lanes));
  const double* values = share(value);
  value = values[0];
  for (int first = WARP; first < THREADS; first += WARP) value = combine(value, values[first]);
  return value;
}

__device__ __forceinline__ double block_sum(double value) {
  return block_fold(value, [](double a, double b) { return a + b; });
}

__device__ __forceinline__ double block_min(double value) {
  return block_fold(value, [](double a, double b) { return fmin(a, b); });
}

constexpr Fixed GOLDEN = 0x9E3779B97F4A7C15;

// As hashing.hash_words.
__device__ __forceinline__ Fixed hash_word(Fixed word, Fixed seed) {
  word = word * GOLDEN + seed + GOLDEN;
  word = (word ^ word >> 30) * 0xBF58476D1CE4E5B9;
  word = (word ^ word >> 27) * 0x94D049BB133111EB;
  return word ^ word >> 31;
}

// Where the run that starts at `first` ends, in sorted values. Most runs are short, so it gallops.
template <class Same> __device__ __forceinline__ Index end_of_run(Index first, Index count, Same same) {
  Index last = first, step = 1;
  for (; last + step < count && same(last + step); step *= 2) last += step;
  while (step /= 2)
    if (last + step < count && same(last + step)) last += step;
  return last + 1;
}

// Any memory order works. Column-major lets a warp read each column of its rows in one piece.
template <class T> struct Matrix {
  const T* cells;
  Index row_step, column_step;

  __device__ __forceinline__ T operator()(Index row, int column) const {
    return cells[row * row_step + column * column_step];
  }

  // visit(column, cell) along a row. Loads go out in batches, so that a row waits for memory once in a batch.
  template <class Visit> __device__ __forceinline__ void walk(Index row, int n_columns, Visit visit) const {
    constexpr int BATCH = 8;
    const T* next = cells + row * row_step;
#pragma unroll 1
    for (int first = 0; first < n_columns; first += BATCH) {
      decltype(+T()) batch[BATCH] = {};
#pragma unroll
      for (int i = 0; i < BATCH; ++i, next += column_step)
        if (first + i < n_columns) batch[i] = *next;
#pragma unroll
      for (int i = 0; i < BATCH; ++i) {
        if (first + i >= n_columns) break;
        visit(first + i, batch[i]);
      }
    }
  }
};

template <class Code> struct Rows {
  Matrix<float> numbers;
  Matrix<Code> codes;
  const double* weights;  // or null
  Index n_rows;
  int n_numeric, n_categorical;
};

// The codes' width is no template argument here, so that a file compiles once.
struct AnyRows : Rows<unsigned char> {
  Index code_bytes;

  __device__ __forceinline__ unsigned code(Index row, int column) const {
    const void* cell = codes.cells + (row * codes.row_step + column * codes.column_step) * code_bytes;
    if (code_bytes == 1) return *static_cast<const unsigned char*>(cell);
    return code_bytes == 2 ? *static_cast<const unsigned short*>(cell) : *static_cast<const unsigned*>(cell);
  }
};

// A block gathers the first `private_cells` of each cluster's line in shared memory, and the rest, if any,
// goes straight to global memory.
struct Tally {
  Fixed* cells;
  const double* units;
  int k, width, private_cells, private_words;
};

// One cluster's line of a block's tally. Shared memory adds 32-bit words natively, and 64-bit ones only in a
// compare-and-swap loop, so a cell is a low word and a high word. Without weights, the cells that count rows
// have no high word, and count in ones.
template <bool Weighted, bool AllPrivate> struct TallyLine {
  Fixed* cells;
  unsigned *low, *high;
  int private_cells;

  __device__ __forceinline__ TallyLine(const Tally& tally, unsigned* words, int cluster, int first_sum)
      : cells(tally.cells + Index(cluster) * tally.width),
        low(words + cluster * tally.private_words),
        high(low + tally.private_cells - (Weighted ? 0 : first_sum)),
        private_cells(tally.private_cells) {}

  __device__ __forceinline__ bool is_private(int cell) const { return AllPrivate || cell < private_cells; }

  __device__ __forceinline__ void add(int cell, Fixed term) const {
    if (!is_private(cell)) return void(atomicAdd(cells + cell, term));
    unsigned low_term = term, before = atomicAdd(low + cell, low_term);
    unsigned carry = before + low_term < before;
    atomicAdd(high + cell, unsigned(term >> 32) + carry);
  }

  __device__ __forceinline__ void add_weight(int cell, Fixed weight, int sign) const {
    if (Weighted || !is_private(cell)) return add(cell, weight);
    atomicAdd(low + cell, unsigned(sign));
  }
};

struct Sections {
  Index n_shaped, n_features, n_levels, counts, moments, products, both_missing, beside_missing;
};
