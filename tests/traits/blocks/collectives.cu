// CUB's collectives behind an index that follows blockDim, so that only they show the size.

#include <cub/block/block_radix_sort.cuh>
#include <cub/block/block_reduce.cuh>
#include <cub/block/block_scan.cuh>

template <int Threads> __global__ void reduce(int* out, const int* in, int n) {
  using Reduce = cub::BlockReduce<int, Threads>;
  __shared__ typename Reduce::TempStorage storage;
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  int sum = Reduce(storage).Sum(i < n ? in[i] : 0);
  if (threadIdx.x == 0) atomicAdd(out, sum);
}

template <int Threads> __global__ void scan(int* out, const int* in, int n) {
  using Scan = cub::BlockScan<int, Threads>;
  __shared__ typename Scan::TempStorage storage;
  int i = blockIdx.x * blockDim.x + threadIdx.x, value = i < n ? in[i] : 0;
  Scan(storage).InclusiveSum(value, value);
  if (i < n) out[i] = value;
}

template <int Threads> __global__ void sort(int* out, const int* in, int n) {
  using Sort = cub::BlockRadixSort<int, Threads, 1>;
  __shared__ typename Sort::TempStorage storage;
  int i = blockIdx.x * blockDim.x + threadIdx.x, keys[1] = {i < n ? in[i] : 0};
  Sort(storage).Sort(keys);
  if (i < n) out[i] = keys[0];
}

// Nothing reads the slot of its last warp.
template <int Threads> __global__ void scan_by_warps(int* out, const int* in, int n) {
  using Scan = cub::BlockScan<int, Threads, cub::BLOCK_SCAN_WARP_SCANS>;
  __shared__ typename Scan::TempStorage storage;
  int i = blockIdx.x * blockDim.x + threadIdx.x, value = i < n ? in[i] : 0;
  Scan(storage).InclusiveSum(value, value);
  if (i < n) out[i] = value;
}

#define AT(threads) \
  template __global__ void reduce<threads>(int*, const int*, int); \
  template __global__ void scan<threads>(int*, const int*, int); \
  template __global__ void scan_by_warps<threads>(int*, const int*, int); \
  template __global__ void sort<threads>(int*, const int*, int);

AT(64) AT(96) AT(128) AT(256) AT(384) AT(1024)
template __global__ void reduce<32>(int*, const int*, int);
