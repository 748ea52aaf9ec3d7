// CUDA's device vocabulary for g++. It is instrumented along with the kernel; the scheduler is not.
#pragma once
#include <math.h>
#include <string.h>

#include <type_traits>
#include <utility>

#include "scheduler.h"

struct alignas(16) float4 {
  float x, y, z, w;
};

#define __global__
#define __device__
#define __forceinline__ inline
#define __launch_bounds__(...)
#define __syncthreads() emulator::barrier(__LINE__)
#define __shfl_xor_sync(mask, value, lanes) emulator::shuffle_xor(mask, value, lanes, __LINE__)

// The emulator compiles with contraction off, so each of these rounds once.
inline float __fadd_rn(float a, float b) { return a + b; }
inline float __fsub_rn(float a, float b) { return a - b; }
inline float __fmul_rn(float a, float b) { return a * b; }
inline float __fdiv_rn(float a, float b) { return a / b; }
inline long long __double2ll_rn(double value) { return llrint(value); }
inline float __int_as_float(int bits) { return __builtin_bit_cast(float, bits); }

template <class T> T min(T a, T b) { return b < a ? b : a; }
template <class T> T max(T a, T b) { return a < b ? b : a; }

// Only the integer overloads that CUDA has. Float atomics would make results depend on thread order.
inline int atomicAdd(int* cell, int term) { return __atomic_fetch_add(cell, term, __ATOMIC_RELAXED); }
inline unsigned atomicAdd(unsigned* cell, unsigned term) {
  return __atomic_fetch_add(cell, term, __ATOMIC_RELAXED);
}
inline unsigned long long atomicAdd(unsigned long long* cell, unsigned long long term) {
  return __atomic_fetch_add(cell, term, __ATOMIC_RELAXED);
}

namespace emulator {

template <class T> T shuffle_xor(unsigned mask, T value, int lanes, int line) {
  unsigned long long bits = 0;
  memcpy(&bits, &value, sizeof value);
  bits = exchange(mask, bits, (threadIdx.x % 32) ^ lanes, line);
  memcpy(&value, &bits, sizeof value);
  return value;
}

// A parameter as NumPy would spell it, such as "*f4", "i8" or "V48": CuPy checks no argument, we do.
template <class Parameter> void describe(char* text) {
  using T = std::remove_cv_t<std::remove_pointer_t<Parameter>>;
  char kind = std::is_class_v<T> ? 'V' : std::is_floating_point_v<T> ? 'f' : std::is_signed_v<T> ? 'i' : 'u';
  __builtin_sprintf(text + strlen(text), "%s%c%zu ", std::is_pointer_v<Parameter> ? "*" : "", kind,
                    sizeof(T));
}

template <class... Parameters> void describe(void (*)(Parameters...), char* text) {
  (describe<Parameters>(text), ...);
}

template <class... Parameters, size_t... Index>
void call(void (*kernel)(Parameters...), void** arguments, std::index_sequence<Index...>) {
  kernel(*static_cast<Parameters*>(arguments[Index])...);
}

template <class... Parameters> void call(void (*kernel)(Parameters...), void** arguments) {
  call(kernel, arguments, std::index_sequence_for<Parameters...>{});
}

}  // namespace emulator
