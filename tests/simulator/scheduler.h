// What a kernel on the CPU asks of the scheduler, whether it comes from PTX or from CUDA source.
#pragma once

struct Dimension {
  unsigned x;
};
extern Dimension threadIdx, blockIdx, blockDim, gridDim;

namespace emulator {

// The block's shared memory: new, of the exact size asked for, and full of NaN.
extern void* block_memory;

// Waits for the block's threads, and returns how many brought a vote. All must come through the same source
// line. With 0 for the line, as PTX has none, threads that have ended are excused.
unsigned barrier(int line, bool vote);

// Waits for the lanes in `mask`, and returns the value that each lane brought.
const unsigned long long* exchange(unsigned mask, unsigned long long value, int line);

// Unlike an exchange, these order accesses to memory: within the warp, and with the others that pass a fence.
void sync_warp(int line);
void fence();

// Which of the lanes in `mask` brought this value.
unsigned lanes_with(const unsigned long long* lanes, unsigned mask, unsigned long long value);

// Returns what went wrong, or null. A kernel that never `waits` for other threads needs no fibers.
extern "C" const char* run_grid(void (*kernel)(void**), void** arguments, unsigned blocks, unsigned threads,
                                unsigned shared_bytes, unsigned seed, bool waits);

}  // namespace emulator
