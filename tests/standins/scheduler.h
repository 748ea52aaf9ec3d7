// What an emulated kernel asks of the scheduler. Grids and blocks are one-dimensional.
#pragma once

struct Dimension {
  unsigned x;
};
extern Dimension threadIdx, blockIdx, blockDim, gridDim;

namespace emulator {

// Waits for every thread of the block, all of which must come through the same source line.
void barrier(int line);

// Waits for the lanes in `mask`, and returns the value that lane `source` brought.
unsigned long long exchange(unsigned mask, unsigned long long value, int source, int line);

// The block's dynamic shared memory: new, of the exact size asked for, and full of NaN.
void* shared_memory();

}  // namespace emulator
