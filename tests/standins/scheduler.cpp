// Runs a grid one block at a time, one fiber for each CUDA thread, in a seeded random order.
// Never instrumented. With -DANNOTATE_RACES it tells ThreadSanitizer what CUDA orders, and nothing more.
#include "scheduler.h"

#include <ucontext.h>

#include <algorithm>
#include <cstdlib>
#include <numeric>
#include <random>
#include <vector>

#ifdef ANNOTATE_RACES
#include <sanitizer/tsan_interface.h>
#define TSAN(...) __VA_ARGS__
#else
#define TSAN(...)
#endif

Dimension threadIdx, blockIdx, blockDim, gridDim;

namespace emulator {
namespace {

constexpr int MAX_THREADS = 1024, WARP = 32, STACK_BYTES = 1 << 16;

enum State { RUNNABLE, AT_BARRIER, AT_EXCHANGE, FINISHED };

struct Fiber {
  void* resume_point[5];
  void* tsan_fiber;
  char* stack;
  State state;
  int line, source;
  unsigned mask;
  unsigned long long offered, received;
};

// Successive blocks take turns between two pools, so that ThreadSanitizer sees them as concurrent.
Fiber pools[2][MAX_THREADS], host, *block, *current;
int pool_index, barriers_passed;
void (*kernel)(void**);
void **kernel_arguments, *block_memory;
[[maybe_unused]] char launch_begins, launch_ends, barrier_tokens[2][2];

// The builtin jumps swap registers only, where swapcontext makes two system calls.
[[gnu::noinline]] void resume(Fiber& fiber) { __builtin_longjmp(fiber.resume_point, 1); }

void run_fiber();

[[gnu::noinline]] void start(Fiber& fiber) {
  static ucontext_t context;
  getcontext(&context);
  context.uc_stack.ss_sp = fiber.stack;
  context.uc_stack.ss_size = STACK_BYTES;
  makecontext(&context, run_fiber, 0);
  setcontext(&context);
}

[[gnu::noinline]] void switch_fiber(Fiber& from, Fiber& to, void (*enter)(Fiber&)) {
  TSAN(__tsan_switch_to_fiber(to.tsan_fiber, __tsan_switch_to_fiber_no_sync));
  if (!__builtin_setjmp(from.resume_point)) enter(to);
}

void park(State state, int line) {
  current->state = state;
  current->line = line;
  switch_fiber(*current, host, resume);
}

void run_fiber() {
  for (;;) {
    TSAN(__tsan_acquire(&launch_begins));
    kernel(kernel_arguments);
    TSAN(__tsan_release(&launch_ends));
    park(FINISHED, 0);
  }
}

void run_until_parked(unsigned thread) {
  current = block + thread;
  threadIdx.x = thread;
  if (current->stack) return switch_fiber(host, *current, resume);
  current->stack = static_cast<char*>(malloc(STACK_BYTES));
  TSAN(if (!current->tsan_fiber) current->tsan_fiber = __tsan_create_fiber(0));
  switch_fiber(host, *current, start);
}

// Completes the warp's exchange, which every lane must have reached by the same line.
bool release_warp(Fiber* warp) {
  auto waits = [&](Fiber& lane) {
    return lane.state == AT_EXCHANGE && lane.line == warp->line && !~lane.mask;
  };
  if (!std::all_of(warp, warp + WARP, waits)) return false;
  for (Fiber* lane = warp; lane < warp + WARP; ++lane) {
    lane->received = warp[lane->source].offered;
    lane->state = RUNNABLE;
  }
  return true;
}

// Returns what went wrong, or null.
const char* run_block(const std::vector<unsigned>& order) {
  Fiber* end = block + order.size();
  auto count = [&](State state) {
    return std::count_if(block, end, [&](Fiber& f) { return f.state == state; });
  };
  for (Fiber* fiber = block; fiber < end; ++fiber) fiber->state = RUNNABLE;
  for (;;) {
    for (unsigned thread : order)
      if (block[thread].state == RUNNABLE) run_until_parked(thread);
    if (count(FINISHED) == end - block) return nullptr;
    if (count(AT_EXCHANGE)) {
      bool released = false;
      for (Fiber* warp = block; warp + WARP <= end; warp += WARP) released |= release_warp(warp);
      if (!released) return "divergent warp shuffle";
      continue;
    }
    for (Fiber* fiber = block; fiber < end; ++fiber) {
      if (fiber->state != AT_BARRIER || fiber->line != block->line) return "divergent __syncthreads";
      fiber->state = RUNNABLE;
    }
    ++barriers_passed;
  }
}

std::vector<unsigned> shuffled(unsigned count, std::minstd_rand& random) {
  std::vector<unsigned> order(count);
  std::iota(order.begin(), order.end(), 0);
  std::shuffle(order.begin(), order.end(), random);
  return order;
}

}  // namespace

void barrier(int line) {
  TSAN(char* token = &barrier_tokens[pool_index][barriers_passed % 2]; __tsan_release(token));
  park(AT_BARRIER, line);
  TSAN(__tsan_acquire(token));
}

unsigned long long exchange(unsigned mask, unsigned long long value, int source, int line) {
  current->mask = mask;
  current->offered = value;
  current->source = source;
  park(AT_EXCHANGE, line);
  return current->received;
}

void* shared_memory() { return block_memory; }

extern "C" const char* launch(void (*entry)(void**), void** arguments, unsigned blocks, unsigned threads,
                              unsigned shared_bytes, unsigned seed) {
  kernel = entry;
  kernel_arguments = arguments;
  gridDim.x = blocks;
  blockDim.x = threads;
  std::minstd_rand random(seed + 1);
  std::vector<void*> memories(blocks);
  for (void*& memory : memories)
    std::fill_n(static_cast<char*>(memory = malloc(shared_bytes)), shared_bytes, -1);

  TSAN(host.tsan_fiber = __tsan_get_current_fiber(); __tsan_release(&launch_begins));
  const char* error = nullptr;
  for (unsigned index : shuffled(blocks, random)) {
    blockIdx.x = index;
    block_memory = memories[index];
    block = pools[pool_index ^= 1];
    if ((error = run_block(shuffled(threads, random)))) break;
  }
  TSAN(__tsan_acquire(&launch_ends));

  // After an error the fibers are stuck inside the kernel, so the next launch starts new ones.
  for (unsigned thread = 0; error && thread < threads; ++thread) {
    free(block[thread].stack);
    block[thread].stack = nullptr;
  }
  for (void* memory : memories) free(memory);
  return error;
}

}  // namespace emulator
