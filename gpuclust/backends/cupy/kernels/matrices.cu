// Surveys and encodes a user's array where it is. table/matrices.py defines the work on numbers.
// Types are told apart at run time, by a branch that all threads take alike, so that one module serves all.

using Bits = unsigned long long;

enum Kind { FLOAT, SIGNED, UNSIGNED };

// A matrix of any type and memory order. Steps are in bytes.
struct AnyMatrix {
  char* cells;
  Index row_step, column_step, n_rows;
  int n_columns, kind, bytes;

  template <class T> __device__ __forceinline__ T& at(Index row, int column) const {
    return *reinterpret_cast<T*>(cells + row * row_step + column * column_step);
  }

  __device__ __forceinline__ Bits bits(Index row, int column) const {
    if (bytes == 4) return at<unsigned>(row, column);
    if (bytes == 8) return at<Bits>(row, column);
    return bytes == 2 ? at<unsigned short>(row, column) : at<unsigned char>(row, column);
  }

  __device__ __forceinline__ void store(Index row, int column, Bits value) const {
    if (bytes == 1) at<unsigned char>(row, column) = value;
    if (bytes == 2) at<unsigned short>(row, column) = value;
    if (bytes == 4) at<unsigned>(row, column) = value;
    if (bytes == 8) at<Bits>(row, column) = value;
  }

  __device__ __forceinline__ double number(Index row, int column) const {
    Bits cell = bits(row, column);
    int spare = 64 - 8 * bytes;
    if (kind != FLOAT) return kind == SIGNED ? double(Index(cell << spare) >> spare) : double(cell);
    if (bytes == 8) return __longlong_as_double(cell);
    if (bytes == 4) return __int_as_float(int(cell));
    // A half's fields in a double's places, then the difference of their exponents' biases.
    Bits special = (cell & 0x7c00) == 0x7c00 ? 0x7ffull << 52 : 0;
    return __longlong_as_double((cell & 0x8000) << 48 | (cell & 0x7fff) << 42 | special) * 0x1p1008;
  }
};

__device__ __forceinline__ bool is_finite(double value) { return fabs(value) < infinity(); }

// Puts rows that came from the host in their column-major places.
__global__ void __launch_bounds__(THREADS) copy_cells(AnyMatrix from, AnyMatrix to) {
  for (Index row = grid_thread(); row < from.n_rows; row += grid_threads())
    for (int column = 0; column < from.n_columns; ++column) to.store(row, column, from.bits(row, column));
}

// Numbers. A thread keeps to one column, and to every so many rows. A block has `width` neighbouring columns,
// so that a warp reads a stretch of memory. The rows are dealt out to `count` stripes of blocks.

struct Stripes {
  double* lines;  // (count, lines, columns)
  int count, width;
  int ranges;  // whether the first two lines are a minimum and a maximum; all others are sums

  __device__ __forceinline__ double start(int line) const {
    return ranges && line < 2 ? (line ? -infinity() : infinity()) : 0;
  }

  __device__ __forceinline__ double join(int line, double a, double b) const {
    return ranges && line < 2 ? (line ? fmax(a, b) : fmin(a, b)) : a + b;
  }

  // visit(row, column, results) for every cell, then each stripe's results for each column into `lines`.
  template <int LINES, class Visit>
  __device__ __forceinline__ void fold(const AnyMatrix& matrix, Visit visit) const {
    extern __shared__ double shared_results[];
    int depth = THREADS / width, groups = (matrix.n_columns + width - 1) / width;
    for (int task = blockIdx.x; task < count * groups; task += gridDim.x) {
      int stripe = task / groups, column = task % groups * width + threadIdx.x % width;
      int lane = threadIdx.x / width;
      bool works = lane < depth && column < matrix.n_columns;
      double results[LINES];
#pragma unroll
      for (int line = 0; line < LINES; ++line) results[line] = start(line);
      for (Index row = stripe * depth + lane; works && row < matrix.n_rows; row += count * depth)
        visit(row, column, results);
#pragma unroll
      for (int line = 0; line < LINES; ++line) shared_results[line * THREADS + threadIdx.x] = results[line];
      __syncthreads();
      for (int line = lane; works && line < LINES; line += depth) {
        double result = start(line);
        for (int other = 0; other < depth; ++other)
          result = join(line, result, shared_results[line * THREADS + other * width + threadIdx.x % width]);
        lines[(Index(stripe) * LINES + line) * matrix.n_columns + column] = result;
      }
      __syncthreads();
    }
  }
};

__global__ void __launch_bounds__(THREADS) join_stripes(Stripes stripes, Index n_lines, Index n_columns) {
  for (Index cell = grid_thread(); cell < n_lines * n_columns; cell += grid_threads()) {
    double result = stripes.lines[cell];
    for (int stripe = 1; stripe < stripes.count; ++stripe)
      result = stripes.join(cell / n_columns, result, stripes.lines[stripe * n_lines * n_columns + cell]);
    stripes.lines[cell] = result;
  }
}

__global__ void __launch_bounds__(THREADS)
    summarize(AnyMatrix matrix, Stripes stripes, const double* weights, const double* frame) {
  stripes.fold<5>(matrix, [&](Index row, int column, double* results) {
    double value = matrix.number(row, column);
    if (!is_finite(value)) return;
    results[0] = fmin(results[0], value), results[1] = fmax(results[1], value);
    if (!frame) return;
    double weight = weights ? weights[row] : 1;
    double deviation = (value - frame[column]) / frame[matrix.n_columns + column];
    results[2] += weight, results[3] += weight * deviation, results[4] += weight * (deviation * deviation);
  });
}

constexpr double WILD = 0x1p50;  // as in arrays.py

// `marks` has a bit for each row. The last line counts those that this launch is the first to set.
__global__ void __launch_bounds__(THREADS, 2)
    standardize(AnyMatrix matrix, Stripes stripes, const double* parameters, AnyMatrix out, unsigned* marks) {
  enum { ORIGIN, CENTRE, FACTOR, LOW, HIGH, NEAR_LOW, NEAR_HIGH, BEND, SOFT };
  enum { MISSING, INFINITE, CLIPPED, FAR, MARKED, LINES };
  stripes.fold<LINES>(matrix, [&](Index row, int column, double* results) {
    auto parameter = [&](int line) { return parameters[line * matrix.n_columns + column]; };
    double value = matrix.number(row, column);
    if (!is_finite(value)) {
      results[MISSING] += 1, results[INFINITE] += value == value;
      out.at<int>(row, column) = 0x7fc00000;  // NaN
      return;
    }
    value -= parameter(ORIGIN);
    if (parameter(BEND)) value = asinh(value * parameter(BEND));
    double scaled = (value - parameter(CENTRE)) * parameter(FACTOR);
    results[FAR] += scaled < parameter(NEAR_LOW) || scaled > parameter(NEAR_HIGH);
    double within = fmin(fmax(scaled, parameter(LOW)), parameter(HIGH)), excess = scaled - within;
    scaled = within;
    if (excess && parameter(SOFT)) {
      scaled += copysign(log1p(fmin(fabs(excess), WILD)), excess);
    } else if (excess) {
      unsigned mark = 1u << row % 32;
      results[CLIPPED] += 1, results[MARKED] += !(atomicOr(marks + row / 32, mark) & mark);
    }
    out.at<float>(row, column) = scaled;
  });
}

// Categories: the different cells of a column, in a hash table with open addressing.

// All zeros is an empty table. So a key is a cell's bits plus 1, and the key 0 has a last slot of its own.
struct Slots {
  Bits* cells;  // (3, size + 1): each slot's key, its amount, and the complement of its first row
  Index size;   // a power of two

  __device__ __forceinline__ Index home(Bits key) const {
    key = (key ^ key >> 32) * 0x9e3779b97f4a7c15ull;
    return (key ^ key >> 29) * 0xbf58476d1ce4e5b9ull >> 32 & (size - 1);
  }

  // False if the key found no slot in so many tries.
  __device__ __forceinline__ bool add(Bits key, Bits amount, Bits from_end, int tries) const {
    for (Index slot = key ? home(key) : size; tries--; slot = (slot + 1) & (size - 1)) {
      Bits held = atomicCAS(cells + slot, 0, key);
      if (held && held != key) continue;
      atomicAdd(cells + (size + 1) + slot, amount);
      atomicMax(cells + 2 * (size + 1) + slot, from_end);
      return true;
    }
    return false;
  }

  __device__ __forceinline__ Index find(Bits key) const {
    Index slot = key ? home(key) : size;
    while (cells[slot] != key) slot = (slot + 1) & (size - 1);
    return slot;
  }
};

constexpr int BLOCK_SLOTS = 1024, BLOCK_TRIES = 4, TRIES = 128;

// Every NaN is one key, whatever its payload. With a `shift`, so is every infinity, and the key of a number
// comes from its bits as a double, without that many last ones.
__device__ __forceinline__ Bits key_of(const AnyMatrix& column, Index row, int shift = -1) {
  double value = column.number(row, 0);
  if (shift < 0) return value == value ? column.bits(row, 0) + 1 : 0;
  return is_finite(value) ? (value ? Bits(__double_as_longlong(value)) >> shift : 0) + 1 : 0;
}

// Adds up each key's rows, or their weights times `unit`. Common keys meet in shared memory first.
__global__ void __launch_bounds__(THREADS)
    collect_levels(AnyMatrix column, int shift, Slots slots, const double* weights, double unit, int* full) {
  extern __shared__ Bits shared_cells[];
  Slots own{shared_cells, BLOCK_SLOTS};
  for (int cell = threadIdx.x; cell < 3 * (BLOCK_SLOTS + 1); cell += THREADS) shared_cells[cell] = 0;
  __syncthreads();
  bool fits = true;
  for (Index row = grid_thread(); fits && row < column.n_rows; row += grid_threads()) {
    Bits key = key_of(column, row, shift), amount = weights ? __double2ll_rn(weights[row] * unit) : 1;
    fits = own.add(key, amount, ~row, BLOCK_TRIES) || slots.add(key, amount, ~row, TRIES);
  }
  __syncthreads();
  for (int slot = threadIdx.x; fits && slot <= BLOCK_SLOTS; slot += THREADS) {
    Bits amount = shared_cells[BLOCK_SLOTS + 1 + slot], from_end = shared_cells[2 * (BLOCK_SLOTS + 1) + slot];
    if (from_end) fits = slots.add(shared_cells[slot], amount, from_end, TRIES);
  }
  if (!fits) atomicOr(full, 1);
}

// Each row gets its slot's entry of `by_slot`, which has the type of `out`.
__global__ void __launch_bounds__(THREADS)
    translate_levels(AnyMatrix column, Slots slots, AnyMatrix by_slot, AnyMatrix out) {
  for (Index row = grid_thread(); row < column.n_rows; row += grid_threads())
    out.store(row, 0, by_slot.bits(slots.find(key_of(column, row)), 0));
}
