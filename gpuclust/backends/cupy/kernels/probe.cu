// Shows that kernels compile, load and run on this machine.
__global__ void count_threads(int* count) { atomicAdd(count, 1); }
