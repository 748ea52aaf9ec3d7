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

void* block_memory;

namespace {

constexpr int MAX_THREADS = 1024, WARP = 32, STACK_BYTES = 1 << 16;

enum State { RUNNABLE, AT_BARRIER, AT_EXCHANGE, FINISHED };

struct Fiber {
  void* resume_point[5];
  void* tsan_fiber;
  char* stack;
  State state;
  int line;
  unsigned mask;
  unsigned long long offered;
};

// Successive blocks take turns between two pools, so that ThreadSanitizer sees them as concurrent.
Fiber pools[2][MAX_THREADS], host, *block, *current;
unsigned long long exchanged[MAX_THREADS];
int pool_index, barriers_passed, votes;
void (*kernel)(void**);
void** kernel_arguments;
[[maybe_unused]] char launch_begins, launch_ends, barrier_tokens[2][2], fence_token;
[[maybe_unused]] char warp_tokens[2][MAX_THREADS / WARP];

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

// Completes each exchange in the warp that all of its lanes have reached by the same line.
bool release_warp(unsigned first, unsigned threads) {
  Fiber* warp = block + first;
  int n_lanes = std::min<int>(WARP, threads - first);
  bool released = false;
  for (Fiber* leader = warp; leader < warp + n_lanes; ++leader) {
    bool complete = leader->state == AT_EXCHANGE && leader->mask >> (leader - warp) & 1;
    for (int lane = 0; complete && lane < n_lanes; ++lane) {
      Fiber& other = warp[lane];
      bool excused = !(leader->mask >> lane & 1) || (other.state == FINISHED && !leader->line);
      complete = excused || (other.state == AT_EXCHANGE && other.line == leader->line);
    }
    for (int lane = 0; complete && lane < n_lanes; ++lane) {
      if (!(leader->mask >> lane & 1)) continue;
      bool waited = warp[lane].state == AT_EXCHANGE;
      exchanged[first + lane] = waited ? warp[lane].offered : 0;
      if (waited) warp[lane].state = RUNNABLE;
    }
    released |= complete;
  }
  return released;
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
      for (unsigned first = 0; first < order.size(); first += WARP)
        released |= release_warp(first, order.size());
      if (!released) return "divergent warp shuffle";
      continue;
    }
    int line = std::find_if(block, end, [](Fiber& f) { return f.state == AT_BARRIER; })->line;
    votes = 0;
    for (Fiber* fiber = block; fiber < end; ++fiber) {
      if (fiber->state == FINISHED && !line) continue;
      if (fiber->state != AT_BARRIER || fiber->line != line) return "divergent __syncthreads";
      fiber->state = RUNNABLE;
      votes += fiber->offered;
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

unsigned barrier(int line, bool vote) {
  current->offered = vote;
  TSAN(char* token = &barrier_tokens[pool_index][barriers_passed % 2]; __tsan_release(token));
  park(AT_BARRIER, line);
  TSAN(__tsan_acquire(token));
  return votes;
}

const unsigned long long* exchange(unsigned mask, unsigned long long value, int line) {
  current->mask = mask;
  current->offered = value;
  park(AT_EXCHANGE, line);
  return exchanged + threadIdx.x / WARP * WARP;
}

void sync_warp(int line) {
  TSAN(char* token = &warp_tokens[pool_index][threadIdx.x / WARP]; __tsan_release(token));
  exchange(~0u, 0, line);
  TSAN(__tsan_acquire(token));
  exchange(~0u, 0, line);  // no lane releases the token again before all have acquired it
}

void fence() { TSAN(__tsan_acquire(&fence_token); __tsan_release(&fence_token)); }

unsigned lanes_with(const unsigned long long* lanes, unsigned mask, unsigned long long value) {
  unsigned found = 0;
  for (int lane = 0; lane < WARP; ++lane) found |= unsigned(lanes[lane] == value) << lane;
  return found & mask;
}

const char* run_grid(void (*entry)(void**), void** arguments, unsigned blocks, unsigned threads,
                     unsigned shared_bytes, unsigned seed, bool waits) {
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
    if (waits && (error = run_block(shuffled(threads, random)))) break;
    for (threadIdx.x = 0; !waits && threadIdx.x < threads; ++threadIdx.x) kernel(arguments);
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
