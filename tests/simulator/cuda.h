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
struct alignas(8) float2 {
  float x, y;
};
struct alignas(16) double2 {
  double x, y;
};

#define __global__
#define __device__
#define __forceinline__ inline
#define __noinline__
#define __launch_bounds__(...)
#define __threadfence() emulator::fence()
#define __syncthreads() emulator::barrier(__LINE__, false)
#define __syncthreads_count(vote) int(emulator::barrier(__LINE__, vote))
#define __syncthreads_or(vote) (emulator::barrier(__LINE__, vote) > 0)
#define __syncthreads_and(vote) (emulator::barrier(__LINE__, vote) == blockDim.x)
#define __syncwarp() emulator::sync_warp(__LINE__)
#define __shfl_sync(mask, value, lane) emulator::shuffle(mask, value, (lane) % 32, __LINE__)
#define __shfl_xor_sync(mask, value, lanes) emulator::shuffle(mask, value, threadIdx.x % 32 ^ (lanes), __LINE__)
#define __shfl_up_sync(mask, value, by) emulator::shuffle(mask, value, threadIdx.x % 32 - (by), __LINE__)
#define __shfl_down_sync(mask, value, by) emulator::shuffle(mask, value, threadIdx.x % 32 + (by), __LINE__)
#define __ballot_sync(mask, vote) emulator::lanes_with(emulator::exchange(mask, bool(vote), __LINE__), mask, 1)
#define __any_sync(mask, vote) (__ballot_sync(mask, vote) != 0)
#define __all_sync(mask, vote) (__ballot_sync(mask, vote) == (mask))

// Contraction is off, so each of these rounds once.
inline float __fadd_rn(float a, float b) { return a + b; }
inline float __fsub_rn(float a, float b) { return a - b; }
inline float __fmul_rn(float a, float b) { return a * b; }
inline float __fdiv_rn(float a, float b) { return a / b; }
inline float __fmaf_rn(float a, float b, float c) { return fmaf(a, b, c); }
inline float __fsqrt_rn(float value) { return sqrtf(value); }
inline double __dadd_rn(double a, double b) { return a + b; }
inline double __dsub_rn(double a, double b) { return a - b; }
inline double __dmul_rn(double a, double b) { return a * b; }
inline double __ddiv_rn(double a, double b) { return a / b; }
inline double __fma_rn(double a, double b, double c) { return fma(a, b, c); }
inline double __dsqrt_rn(double value) { return sqrt(value); }
inline long long __double2ll_rn(double value) { return llrint(value); }
inline float __int_as_float(int bits) { return __builtin_bit_cast(float, bits); }
inline int __float_as_int(float value) { return __builtin_bit_cast(int, value); }
inline unsigned __float_as_uint(float value) { return __builtin_bit_cast(unsigned, value); }
inline double __longlong_as_double(long long bits) { return __builtin_bit_cast(double, bits); }
inline long long __double_as_longlong(double value) { return __builtin_bit_cast(long long, value); }
inline int __popc(unsigned bits) { return __builtin_popcount(bits); }
inline int __ffs(int bits) { return __builtin_ffs(bits); }

template <class T> T min(T a, T b) { return b < a ? b : a; }
template <class T> T max(T a, T b) { return a < b ? b : a; }

// Only for integers. Float atomics would make results depend on the order of the threads.
template <class T> using Integer = std::enable_if_t<std::is_integral_v<T>, T>;
template <class T> T atomicAdd(T* cell, Integer<T> term) {
  return __atomic_fetch_add(cell, term, __ATOMIC_RELAXED);
}
template <class T> T atomicOr(T* cell, Integer<T> bits) {
  return __atomic_fetch_or(cell, bits, __ATOMIC_RELAXED);
}
template <class T> T atomicExch(T* cell, Integer<T> value) {
  return __atomic_exchange_n(cell, value, __ATOMIC_RELAXED);
}
template <class T> T atomicCAS(T* cell, Integer<T> expected, Integer<T> value) {
  __atomic_compare_exchange_n(cell, &expected, value, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED);
  return expected;
}
// Fibers switch only where they wait, so nothing comes between the load and the exchange.
template <class T> T atomicMin(T* cell, Integer<T> value) {
  return atomicExch(cell, min(__atomic_load_n(cell, __ATOMIC_RELAXED), value));
}
template <class T> T atomicMax(T* cell, Integer<T> value) {
  return atomicExch(cell, max(__atomic_load_n(cell, __ATOMIC_RELAXED), value));
}

namespace emulator {

template <class T> T shuffle(unsigned mask, T value, unsigned source, int line) {
  unsigned long long bits = 0;
  memcpy(&bits, &value, sizeof value);
  const unsigned long long* lanes = exchange(mask, bits, line);
  if (source < 32) memcpy(&value, lanes + source, sizeof value);
  return value;
}

// A parameter as NumPy would spell it, such as "*f4", "i8" or "V48": CuPy checks no argument, we do.
template <class Parameter> void describe(char* text) {
  using T = std::remove_cv_t<std::remove_pointer_t<Parameter>>;
  char kind = std::is_floating_point_v<T> ? 'f' : std::is_signed_v<T> ? 'i' : 'u';
  kind = std::is_class_v<T> ? 'V' : std::is_same_v<T, bool> ? 'b' : kind;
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
