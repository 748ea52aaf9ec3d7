// Shows that kernels compile, load and run on this machine.
__global__ void count_threads(double* count) {
  if (threadIdx.x + 1 == blockDim.x) *count = blockDim.x;
}
