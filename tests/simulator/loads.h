// Records the loads from one stretch of memory. g++ calls these hooks under -fsanitize=kernel-address.
#pragma once
#include "scheduler.h"

struct Load {
  unsigned long long block, thread, instruction, offset, bytes;
};

extern "C" {

struct {
  unsigned long long start, bytes, count, capacity;
  Load* loads;
} watch;

#define HOOK __attribute__((noinline, no_sanitize("kernel-address"))) void

HOOK record(unsigned long long address, unsigned long long bytes, void* instruction) {
  if (address - watch.start >= watch.bytes) return;
  if (watch.count < watch.capacity)
    watch.loads[watch.count] = {blockIdx.x, threadIdx.x, (unsigned long long)instruction,
                                address - watch.start, bytes};
  ++watch.count;
}

#define HOOKS(BYTES)                                         \
  HOOK __asan_load##BYTES##_noabort(unsigned long long at) { \
    record(at, BYTES, __builtin_return_address(0));          \
  }                                                          \
  HOOK __asan_store##BYTES##_noabort(unsigned long long) {}
HOOKS(1);
HOOKS(2);
HOOKS(4);
HOOKS(8);
HOOKS(16);

HOOK __asan_loadN_noabort(unsigned long long at, unsigned long long bytes) {
  record(at, bytes, __builtin_return_address(0));
}
HOOK __asan_storeN_noabort(unsigned long long, unsigned long long) {}
}
