// What a kernel needs once ptx.py has translated it. No system header is included, which saves compile time.
#include "scheduler.h"

using u8 = unsigned char;
using u16 = unsigned short;
using u32 = unsigned;
using u64 = unsigned long long;
using u128 = unsigned __int128;
using s8 = signed char;
using s16 = short;
using s32 = int;
using s64 = long long;
using s128 = __int128;
using f16 = _Float16;
using f32 = float;
using f64 = double;
using emulator::block_memory;

#define INLINE static inline __attribute__((always_inline))
#define PIN(bits) asm volatile("" : "+r"(bits))

extern "C" int fesetround(int);
#ifdef __aarch64__
enum { UPWARD = 0x400000, DOWNWARD = 0x800000, TOWARD_ZERO = 0xc00000 };
#else
enum { DOWNWARD = 0x400, UPWARD = 0x800, TOWARD_ZERO = 0xc00 };
#endif

constexpr u32 MOST_SHARED_BYTES = 48 * 1024;

static const u32 *grid_shape, *block_shape;
static u32 shared_bytes;
static const char* fault;
alignas(32) static u8 nowhere[32];  // where a faulty access goes, so that the launch can end and report it

#define as_f16(bits) f32(__builtin_bit_cast(f16, u16(bits)))
#define as_f32(bits) __builtin_bit_cast(f32, u32(bits))
#define as_f64(bits) __builtin_bit_cast(f64, u64(bits))
INLINE u64 bits_of(f16 value) { return __builtin_bit_cast(u16, value); }
INLINE u64 bits_of(f32 value) { return __builtin_bit_cast(u32, value); }
INLINE u64 bits_of(f64 value) { return __builtin_bit_cast(u64, value); }

// Calls, here and below, keep a long kernel quick to compile.
[[gnu::const, gnu::noinline]] static f32 flushed(f32 value) {
  return __builtin_fabsf(value) < __FLT_MIN__ ? value * 0 : value;
}
INLINE f32 fused(f32 a, f32 b, f32 c) { return __builtin_fmaf(a, b, c); }
INLINE f64 fused(f64 a, f64 b, f64 c) { return __builtin_fma(a, b, c); }
template <class T> INLINE T saturated(T value) { return value > 1 ? 1 : value > 0 ? value : 0; }

template <class T> static T clamped(f64 value) {
  constexpr T least = T(-1) < 0 ? T(1ull << (8 * sizeof(T) - 1)) : 0, most = ~least;
  if (value != value) return sizeof(T) == 8 ? T(1ull << 63) : 0;
  return value <= least ? least : value >= f64(most) ? most : T(value);
}

template <class T> static T reversed(T bits) {
  T result = 0;
  for (u32 bit = 0; bit < 8 * sizeof bits; ++bit, bits >>= 1) result = result << 1 | (bits & 1);
  return result;
}

static u32 permuted(u32 low, u32 high, u32 selectors) {
  u32 result = 0;
  for (int byte = 0; byte < 4; ++byte, selectors >>= 4) {
    s8 chosen = (u64(high) << 32 | low) >> 8 * (selectors & 7);
    result |= u32(u8(selectors & 8 ? chosen >> 7 : chosen)) << 8 * byte;
  }
  return result;
}

template <class T> static T field(T bits, u8 start, u8 length) {
  s128 value = s128(bits) >> start & ((s128(1) << length) - 1);
  return T(-1) < 0 && length && value >> (length - 1) ? value - (s128(1) << length) : value;
}

static u64 with_field(u64 bits, u64 value, u8 start, u8 length) {
  u64 mask = ((u128(1) << length) - 1) << start;
  return (bits & ~mask) | (value << start & mask);
}

[[gnu::noinline]] static u64 aligned(u64 address, u32 size) {
  return address & (size - 1) ? fault = "misaligned address", u64(nowhere) : address;
}

[[gnu::noinline]] static u64 in_shared(u8* shared, u32 offset) {
  return offset < shared_bytes ? u64(shared + offset) : (fault = "past shared memory", u64(nowhere));
}

INLINE u32 within(u32 index, const u32* shape, int axis) {
  if (axis == 0) return index < shape[0] ? index : index % shape[0];
  return axis == 1 ? index / shape[0] % shape[1] : index / shape[0] / shape[1];
}

// The lane that a shuffle reads, or -1 if that is out of range.
enum Shuffle { UP, DOWN, BFLY, IDX };
static int source_lane(Shuffle mode, int lane, u32 offset, u32 limits) {
  int step = offset & 31, segment = limits >> 8 & 31, edge = (lane & segment) | (limits & 31 & ~segment);
  int sources[] = {lane - step, lane + step, lane ^ step, (lane & segment) | (step & ~segment)};
  return (mode == UP ? sources[mode] >= edge : sources[mode] <= edge) ? sources[mode] : -1;
}

#define ENTRY(name, static_bytes, waits)                                                                    \
  extern "C" const char* launch_##name(void** arguments, const u32* shapes, u32 dynamic_bytes, u32 seed) { \
    grid_shape = shapes, block_shape = shapes + 3, shared_bytes = static_bytes + dynamic_bytes, fault = 0; \
    if (shared_bytes > MOST_SHARED_BYTES) return "too much shared memory";                                 \
    u32 blocks = shapes[0] * shapes[1] * shapes[2], threads = shapes[3] * shapes[4] * shapes[5];           \
    auto error = emulator::run_grid(call_##name, arguments, blocks, threads, shared_bytes, seed, waits);   \
    return fault ? fault : error;                                                                          \
  }
