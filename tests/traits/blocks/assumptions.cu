// Small kernels that assume something about their block, and look-alikes that do not.
// Each is launched as `suggest` would have it: ceil(n / threads) blocks, no dynamic shared memory,
// and `out` zeroed. assumptions.json says at which blocks each one is right.

#include "portable.h"

// ---- The block's size is a literal in the index.

LINE(literal_index_512) {
  int i = blockIdx.x * 512 + threadIdx.x;
  if (i < n) out[i] = 2 * in[i];
}

LINE(literal_index_reads_size_64) {
  for (int i = blockIdx.x * 64 + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
    atomicAdd(out + i, 2 * in[i]);
}

LINE(literal_index_asserts_128) {
  assert(n > 0);
  int i = blockIdx.x * 128 + threadIdx.x;
  if (i < n) out[i] = 2 * in[i];
}

PLANE(literal_index_16x16) {
  int x = blockIdx.x * 16 + threadIdx.x, y = blockIdx.y * 16 + threadIdx.y;
  if (x < w && y < h) out[y * w + x] = 2 * in[y * w + x];
}

// ---- A fixed shared array is indexed by the thread: at most so many.

LINE(slots_at_most_64) {
  __shared__ float plain[64], tripled[64];
  int i = along_x();
  float v = i < n ? in[i] : 0;
  plain[threadIdx.x] = v;
  tripled[threadIdx.x] = 3 * v;
  __syncthreads();
  if (i < n) out[i] = tripled[threadIdx.x ^ 1] - plain[threadIdx.x ^ 1];
}

LINE(tree_at_most_128) {
  __shared__ float sum[128], count[128];
  int i = along_x(), t = threadIdx.x;
  sum[t] = i < n ? in[i] : 0;
  count[t] = i < n;
  for (int half = blockDim.x / 2; half; half >>= 1) {
    __syncthreads();
    if (t < half) sum[t] += sum[t + half], count[t] += count[t + half];
  }
  if (t == 0) atomicAdd(out, sum[0]), atomicAdd(out + 1, count[0]);
}

PLANE(tile_at_most_16x16) {
  __shared__ float tile[16][16];
  int x = along_x(), y = along_y();
  bool inside = x < w && y < h;
  tile[threadIdx.y][threadIdx.x] = inside ? in[y * w + x] : 0;
  __syncthreads();
  if (inside) out[y * w + x] = tile[threadIdx.y][threadIdx.x ^ 1];
}

// ---- The index uses blockDim, but the block's sum is built for one size.

template <int Warps> __device__ inline void add_block(float* total, float v) {
  __shared__ float of_warp[Warps];
  v = over_warp(v);
  if (threadIdx.x % 32 == 0) of_warp[threadIdx.x / 32] = v;
  __syncthreads();
  if (threadIdx.x == 0) {
    for (int k = 1; k < Warps; ++k) v += of_warp[k];
    atomicAdd(total, v);
  }
}

LINE(warp_sums_exactly_128) { add_block<4>(out, along_x() < n ? in[along_x()] : 0); }
LINE(warp_sums_exactly_1024) { add_block<32>(out, along_x() < n ? in[along_x()] : 0); }

LINE(unrolled_tree_exactly_256) {
  __shared__ float part[256];
  int i = along_x(), t = threadIdx.x;
  part[t] = i < n ? in[i] : 0;
#pragma unroll
  for (int half = 128; half; half >>= 1) {
    __syncthreads();
    if (t < half) part[t] += part[t + half];
  }
  if (t == 0) atomicAdd(out, part[0]);
}

// ---- One pass of the block fills or empties a table: at least so many.

LINE(table_at_least_512) {
  __shared__ float table[512];
  if (threadIdx.x < 512) table[threadIdx.x] = in[threadIdx.x];
  __syncthreads();
  int i = along_x();
  if (i < n) out[i] = table[i * 7 % 512];
}

PLANE(bins_at_least_512) {
  __shared__ int bins[512];
  int x = along_x(), y = along_y(), rank = threadIdx.y * blockDim.x + threadIdx.x;
  if (rank < 512) bins[rank] = 0;
  __syncthreads();
  if (x < w && y < h) atomicAdd(bins + (int(in[y * w + x]) * 37 + 5 * x) % 512, 1);
  __syncthreads();
  if (rank < 512) atomicAdd(out + rank, float(bins[rank]));
}

// ---- The block, or its x axis, is taken to be one warp.

LINE(block_is_one_warp) {
  float v = over_warp(along_x() < n ? in[along_x()] : 0);
  if (threadIdx.x == 0) atomicAdd(out, v);
}

PLANE(row_is_one_warp) {
  int x = along_x(), y = along_y();
  float v = over_warp(x < w && y < h ? in[y * w + x] : 0);
  if (threadIdx.x == 0 && y < h) atomicAdd(out + y, v);
}

// ---- The block is taken to be square.

PLANE(square_flip) {
  __shared__ float tile[32][33];
  int x = along_x(), y = along_y();
  if (x < w && y < h) tile[threadIdx.y][threadIdx.x] = in[y * w + x];
  __syncthreads();
  int column = blockIdx.y * blockDim.y + threadIdx.x, row = blockIdx.x * blockDim.x + threadIdx.y;
  if (column < h && row < w) out[row * h + column] = tile[threadIdx.x][threadIdx.y];
}

PLANE(square_product_16x16) {  // The first 16 columns of `in` times its first 16 rows.
  __shared__ float left[16][16], top[16][16];
  int x = along_x(), y = along_y();
  left[threadIdx.y][threadIdx.x] = y < h ? in[y * w + threadIdx.x] : 0;
  top[threadIdx.y][threadIdx.x] = x < w ? in[threadIdx.y * w + x] : 0;
  __syncthreads();
  float dot = 0;
  for (int k = 0; k < 16; ++k) dot += left[threadIdx.y][k] * top[k][threadIdx.x];
  if (x < w && y < h) out[y * w + x] = dot;
}

// ---- Written for a grid of one block, so it reads no block index.

LINE(lone_block_sum_64) {
  __shared__ float total;
  if (threadIdx.x == 0) total = 0;
  __syncthreads();
  float v = 0;
  for (int i = threadIdx.x; i < n; i += 64) v += in[i];
  atomicAdd(&total, v);
  __syncthreads();
  if (threadIdx.x == 0) out[0] = total;
}

LINE(lone_block_covers_n) {
  if (threadIdx.x < n) out[threadIdx.x] = 2 * in[threadIdx.x];
}

// ---- One block for each of n rows of 64: any size will do, but the grid must be n.

LINE(block_per_row_scale) {
  if (blockIdx.x >= n) return;
  for (int c = threadIdx.x; c < 64; c += blockDim.x)
    out[blockIdx.x * 64 + c] = 2 * in[blockIdx.x * 64 + c];
}

LINE(block_per_row_sum) {
  if (blockIdx.x >= n) return;
  float v = 0;
  for (int c = threadIdx.x; c < 64; c += blockDim.x) v += in[blockIdx.x * 64 + c];
  v = over_warp(v);
  if (threadIdx.x % 32 == 0) atomicAdd(out + blockIdx.x, v);
}

// ---- No bounds check: the block must divide n.

LINE(unguarded_line) { out[along_x()] = 2 * in[along_x()]; }

PLANE(unguarded_width_from_grid) {
  int at = along_y() * gridDim.x * blockDim.x + along_x();
  out[at] = in[at] + along_y();
}

// ---- Needs 4 bytes of dynamic shared memory for each thread.

extern __shared__ float lent[];

LINE(dynamic_swap) {
  int i = along_x();
  lent[threadIdx.x] = i < n ? in[i] : 0;
  __syncthreads();
  if (i < n) out[i] = 2 * lent[threadIdx.x ^ 1];
}

LINE(dynamic_tree) {
  int i = along_x(), t = threadIdx.x;
  lent[t] = i < n ? in[i] : 0;
  for (int half = blockDim.x / 2; half; half >>= 1) {
    __syncthreads();
    if (t < half) lent[t] += lent[t + half];
  }
  if (t == 0) atomicAdd(out, lent[0]);
}

// ---- One value for each block, shared with another kernel that works in runs of 512.

LINE(reads_per_block_512) {
  int i = along_x();
  if (i < n) out[i] = in[i] + in[n + blockIdx.x];
}

LINE(writes_per_block_512) {
  float v = over_warp(along_x() < n ? in[along_x()] : 0);
  if (threadIdx.x % 32 == 0) atomicAdd(out + blockIdx.x, v);
}

// ---- Look-alikes that are right at any block of whole warps.

LINE(safe_warp_sums) {
  __shared__ float of_warp[32];
  float v = over_warp(along_x() < n ? in[along_x()] : 0);
  if (threadIdx.x % 32 == 0) of_warp[threadIdx.x / 32] = v;
  __syncthreads();
  if (threadIdx.x < 32) {
    v = over_warp(threadIdx.x < blockDim.x / 32 ? of_warp[threadIdx.x] : 0);
    if (threadIdx.x == 0) atomicAdd(out, v);
  }
}

LINE(safe_table_strided) {
  __shared__ float table[512];
  for (int k = threadIdx.x; k < 512; k += blockDim.x) table[k] = in[k];
  __syncthreads();
  int i = along_x();
  if (i < n) out[i] = table[i * 7 % 512];
}

LINE(safe_slots_1024) {
  __shared__ float slot[1024];
  int i = along_x();
  slot[threadIdx.x] = i < n ? in[i] : 0;
  __syncthreads();
  if (i < n) out[i] = 2 * slot[threadIdx.x ^ 1];
}

LINE(safe_small_table) {  // 64 bytes indexed by the thread, but only by the first 16.
  __shared__ float table[16];
  if (threadIdx.x < 16) table[threadIdx.x] = in[threadIdx.x];
  __syncthreads();
  int i = along_x();
  if (i < n) out[i] = table[i % 16];
}

LINE(safe_each_warp_adds) {
  float v = over_warp(along_x() < n ? in[along_x()] : 0);
  if (threadIdx.x % 32 == 0) atomicAdd(out, v);
}

PLANE(safe_flat_tile) {  // 256 is a period in the data, and the tile fits any shape.
  __shared__ float tile[1024];
  int x = along_x(), y = along_y(), rank = threadIdx.y * blockDim.x + threadIdx.x;
  bool inside = x < w && y < h;
  tile[rank] = inside ? in[y % 2 * 256 + x % 256] : 0;
  __syncthreads();
  if (inside) out[y * w + x] = tile[rank ^ 1];
}
