// log sum w(x) w(y) exp(-|x - y|^2) over blocks of pairs of points.
//
// A block of pairs is cut into pieces, and a warp takes a piece: its lanes share out the points of the larger
// group, and all walk the points of the smaller one. So three rows against thousands still fill the warp.
// Sums are added in a fixed order, without atomics.

constexpr int OWN = 4;     // points of a lane
constexpr int WALKED = 8;  // points of a step, which makes a register tile of OWN x WALKED pairs
constexpr int PIECE_OWN = OWN * WARP, PIECE_WALKED = 1024;
constexpr float LOG2_E = 1.44269504f, HIGHEST = 3.0e38f;

// A point is a column of float4. The first holds r % 4 coordinates, and the log weight in w; the rest are
// full. PIECE_OWN spare points at the end let a tile read past its group.
struct Points {
  const float4* quads;
  Index n_points;
  int n_quads;
};

struct PairBlock {
  Index own_start, own_stop, walked_start, walked_stop, first_piece, end_of_pieces, output;
};

// sum * exp(-floor), where floor is the least exponent so far. Nothing underflows that matters.
template <class Sum> struct Scaled {
  float floor;
  Sum sum;

  __device__ __forceinline__ float term(float exponent) const { return exp2f((floor - exponent) * LOG2_E); }
  __device__ __forceinline__ void lower_floor(float exponent) {
    float lower = fminf(floor, exponent);
    sum *= exp2f((lower - floor) * LOG2_E);
    floor = lower;
  }
  template <class Other> __device__ __forceinline__ void add(Scaled<Other> other) {
    lower_floor(other.floor);
    sum += other.sum * term(other.floor);
  }
  __device__ __forceinline__ void add_across_warp() {
    float least = floor;
    for (int lanes = WARP / 2; lanes; lanes /= 2)
      least = fminf(least, __shfl_xor_sync(ALL_LANES, least, lanes));
    lower_floor(least);
    sum = warp_sum(sum);
  }
};

// From differences: the dot-product form loses close pairs.
template <int Coordinates> __device__ __forceinline__ float add_distance(float sum, float4 a, float4 b) {
  if (Coordinates > 0) sum = fmaf(a.x - b.x, a.x - b.x, sum);
  if (Coordinates > 1) sum = fmaf(a.y - b.y, a.y - b.y, sum);
  if (Coordinates > 2) sum = fmaf(a.z - b.z, a.z - b.z, sum);
  if (Coordinates > 3) sum = fmaf(a.w - b.w, a.w - b.w, sum);
  return sum;
}

// exponents[p][q] = |own[p] - walked[q]|^2 - log w(walked[q]), or infinity from `n_walked` on.
template <int Head> __device__ __forceinline__ void tile_exponents(float (&exponents)[OWN][WALKED],
                                                                   const Points& points, const float4* own,
                                                                   const float4* walked, int n_walked) {
#pragma unroll
  for (int q = 0; q < WALKED; ++q) {
    float4 other = walked[q];
    float start = q < n_walked ? -other.w : infinity();
#pragma unroll
    for (int p = 0; p < OWN; ++p) exponents[p][q] = add_distance<Head>(start, own[p * WARP], other);
  }
#pragma unroll 1
  for (int quad = 1; quad < points.n_quads; ++quad) {
    own += points.n_points, walked += points.n_points;
#pragma unroll
    for (int q = 0; q < WALKED; ++q) {
#pragma unroll
      for (int p = 0; p < OWN; ++p)
        exponents[p][q] = add_distance<4>(exponents[p][q], own[p * WARP], walked[q]);
    }
  }
}

// One lane's part of a piece: the points own[0], own[WARP], ... below `n_own`, against `n_walked` points.
template <int Head> __device__ __forceinline__ Scaled<float> lane_sum(const Points& points, const float4* own,
                                                                      int n_own, const float4* walked,
                                                                      int n_walked) {
  Scaled<float> sums[OWN], total{HIGHEST, 0};
#pragma unroll
  for (int p = 0; p < OWN; ++p) sums[p] = total;
  for (int step = 0; n_own > 0 && step < n_walked; step += WALKED) {
    float exponents[OWN][WALKED];
    tile_exponents<Head>(exponents, points, own, walked + step, n_walked - step);
#pragma unroll
    for (int p = 0; p < OWN; ++p) {
      float least = exponents[p][0], sum = 0;
#pragma unroll
      for (int q = 1; q < WALKED; ++q) least = fminf(least, exponents[p][q]);
      sums[p].lower_floor(least);
#pragma unroll
      for (int q = 0; q < WALKED; ++q) sum += sums[p].term(exponents[p][q]);
      sums[p].sum += sum;
    }
  }
#pragma unroll
  for (int p = 0; p < OWN; ++p)
    if (p * WARP < n_own) total.add(Scaled<float>{sums[p].floor - own[p * WARP].w, sums[p].sum});
  return total;
}

__device__ __forceinline__ const PairBlock& block_of(Index piece, const PairBlock* blocks, int n_blocks) {
  int low = 0, high = n_blocks - 1;
  while (low < high) {
    int middle = (low + high) / 2;
    if (piece < blocks[middle].end_of_pieces)
      high = middle;
    else
      low = middle + 1;
  }
  return blocks[low];
}

struct Pieces {
  const PairBlock* blocks;
  Scaled<float>* sums;
  Index n_pieces;
  int n_blocks;
};

template <int Head> __global__ void __launch_bounds__(THREADS, 2) sum_pieces(Points points, Pieces pieces) {
  int lane = threadIdx.x % WARP;
  for (Index piece = grid_thread() / WARP; piece < pieces.n_pieces; piece += grid_threads() / WARP) {
    const PairBlock& block = block_of(piece, pieces.blocks, pieces.n_blocks);
    Index across = (block.own_stop - block.own_start + PIECE_OWN - 1) / PIECE_OWN;
    Index own = block.own_start + (piece - block.first_piece) % across * PIECE_OWN + lane;
    Index walked = block.walked_start + (piece - block.first_piece) / across * PIECE_WALKED;
    Scaled<float> sum =
        lane_sum<Head>(points, points.quads + own, min(block.own_stop - own, Index(PIECE_OWN)),
                       points.quads + walked, min(block.walked_stop - walked, Index(PIECE_WALKED)));
    sum.add_across_warp();
    if (lane == 0) pieces.sums[piece] = sum;
  }
}

// A warp adds up the pieces of a block.
__global__ void __launch_bounds__(THREADS) join_pieces(Pieces pieces, double* log_sums) {
  int lane = threadIdx.x % WARP;
  for (Index index = grid_thread() / WARP; index < pieces.n_blocks; index += grid_threads() / WARP) {
    const PairBlock& block = pieces.blocks[index];
    Scaled<double> total{HIGHEST, 0};
    for (Index piece = block.first_piece + lane; piece < block.end_of_pieces; piece += WARP)
      total.add(pieces.sums[piece]);
    total.add_across_warp();
    if (lane == 0) log_sums[block.output] = log(total.sum) - total.floor;
  }
}

struct Side {
  Matrix<float> points;
  const float* log_weights;
  Index n_points;
};

// Lays out the left points, the right points and the spare ones, and starts every sum as empty.
__global__ void __launch_bounds__(THREADS)
    prepare(Side left, Side right, Index r, Index n_points, float* quads, double* log_sums, Index n_sums) {
  for (Index index = grid_thread(); index < n_points * 4 * (1 + r / 4); index += grid_threads()) {
    Index point = index / 4 % n_points, quad = index / 4 / n_points, part = index % 4;
    auto cell = [&](const Side& side, Index row) -> float {
      if (row >= side.n_points) return 0;
      if (quad) return side.points(row, r % 4 + 4 * (quad - 1) + part);
      return part == 3 ? side.log_weights[row] : part < r % 4 ? side.points(row, part) : 0;
    };
    quads[index] = point < left.n_points ? cell(left, point) : cell(right, point - left.n_points);
  }
  for (Index index = grid_thread(); index < n_sums; index += grid_threads()) log_sums[index] = -infinity();
}

// The groups of cluster c are groups[starts[c] : starts[c + 1]].
struct Members {
  const Index *groups, *starts;
};

struct Moves {
  Matrix<double> sums;
  Index n_movers;
  Members before, after;
};

// visit(log sum) for each pair of groups in the block of the clusters a and b.
template <class Visit>
__device__ __forceinline__ void visit_block(const Moves& moves, const Members& members, Index a, Index b, Visit visit) {
  for (Index i = members.starts[a]; i < members.starts[a + 1]; ++i) {
    for (Index j = members.starts[b]; j < members.starts[b + 1]; ++j) {
      Index first = min(members.groups[i], members.groups[j]), second = max(members.groups[i], members.groups[j]);
      if (first < moves.n_movers) visit(moves.sums(first, second));
    }
  }
}

// `Backend.move_pairs`.
__global__ void __launch_bounds__(THREADS) move_pairs(Matrix<double> old_sums, Matrix<double> old_turnover,
    Moves moves, const Index* kept, Index k, double most_cancellation, double* sums, double* turnover) {
  for (Index block = grid_thread(); block < k * k; block += grid_threads()) {
    Index a = block / k, b = block % k;
    sums[block] = turnover[block] = -infinity();
    if (a >= b) continue;
    double before = old_turnover(kept[a], kept[b]), peak = before, lost = 0, gained = 0;
    visit_block(moves, moves.before, a, b, [&](double term) { peak = fmax(peak, term); });
    visit_block(moves, moves.after, a, b, [&](double term) { peak = fmax(peak, term); });
    visit_block(moves, moves.before, a, b, [&](double term) { lost += exp(term - peak); });
    visit_block(moves, moves.after, a, b, [&](double term) { gained += exp(term - peak); });
    double all = exp(before - peak) + lost + gained, left = exp(old_sums(kept[a], kept[b]) - peak) - lost + gained;
    turnover[block] = peak + log(all);
    sums[block] = left * most_cancellation > all ? peak + log(left) : __int_as_float(0x7fc00000);  // NaN
  }
}
