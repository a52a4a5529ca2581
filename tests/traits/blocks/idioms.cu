// Ways of using a block that assumptions.cu lacks. test_findings.py says what each must give.

#include "portable.h"

extern __shared__ float lent[];

LINE(tiled_loop_192) {
  __shared__ float tile[192];
  float sum = 0;
  for (int first = 0; first < n; first += 192) {
    tile[threadIdx.x] = first + threadIdx.x < n ? in[first + threadIdx.x] : 0;
    __syncthreads();
    for (int k = 0; k < 192; ++k) sum += tile[k];
    __syncthreads();
  }
  if (along_x() < n) out[along_x()] = sum;
}

LINE(four_each_128) {
  for (int k = 0; k < 4; ++k) {
    int i = blockIdx.x * 512 + k * 128 + threadIdx.x;
    if (i < n) out[i] = 2 * in[i];
  }
}

LINE(shifted_index_64) {
  int i = blockIdx.x << 6 | threadIdx.x;
  if (i < n) out[i] = 2 * in[i];
}

LINE(wide_index_256) {
  long long i = blockIdx.x * 256ll + threadIdx.x;
  if (i < 3ll * n) out[i] = 2 * in[i];
}

LINE(asserts_96) {
  assert(blockDim.x == 96);
  if (along_x() < n) out[along_x()] = 2 * in[along_x()];
}

LINE(halo_256_step_254) {
  __shared__ float line[256];
  int t = threadIdx.x, i = blockIdx.x * 254 + t - 1;
  line[t] = i >= 0 && i < n ? in[i] : 0;
  __syncthreads();
  if (t > 0 && t < 255 && i < n) out[i] = line[t - 1] + line[t + 1];
}

LINE(volatile_tree_64) {
  __shared__ float part[64];
  volatile float* p = part;
  int t = threadIdx.x;
  p[t] = along_x() < n ? in[along_x()] : 0;
#pragma unroll
  for (int half = 32; half; half >>= 1) {
    __syncthreads();
    if (t < half) p[t] = p[t] + p[t + half];
  }
  if (t == 0) atomicAdd(out, p[0]);
}

LINE(columns_at_most_64) {
  __shared__ float history[16][64];
  for (int k = 0; k < n % 16; ++k) history[k][threadIdx.x] = in[k] * along_x();
  if (along_x() < n) out[along_x()] = history[n % 7][threadIdx.x];
}

LINE(warp_rows_256) {
  int row = blockIdx.x * 8 + threadIdx.x / 32;
  if (row >= n) return;
  float v = over_warp(in[row * 32 + threadIdx.x % 32]);
  if (threadIdx.x % 32 == 0) out[row] = v;
}

LINE(row_loop_128) {
  for (int c = threadIdx.x; c < n; c += 128) out[blockIdx.x * n + c] = 2 * in[blockIdx.x * n + c];
}

LINE(rows_of_128) {
  if (blockIdx.x < n) out[blockIdx.x * 128 + threadIdx.x] = 2 * in[blockIdx.x * 128 + threadIdx.x];
}

LINE(unguarded_pairs_128) {
  int i = blockIdx.x * 256 + threadIdx.x;
  out[i] = in[i], out[i + 128] = in[i + 128];
}

LINE(last_thread_256) {
  __shared__ float slot[1024];
  slot[threadIdx.x] = along_x() < n ? in[along_x()] : 0;
  __syncthreads();
  if (threadIdx.x == 255) atomicAdd(out, slot[n % 256]);
}

LINE(flushes_256) {
  __shared__ int bins[256];
  for (int k = threadIdx.x; k < 256; k += blockDim.x) bins[k] = 0;
  __syncthreads();
  if (along_x() < n) atomicAdd(bins + (int(in[along_x()]) & 255), 1);
  __syncthreads();
  atomicAdd(out + threadIdx.x, float(bins[threadIdx.x]));
}

LINE(tree_from_an_argument) {
  __shared__ float part[1024];
  part[threadIdx.x] = along_x() < 1000 ? in[along_x()] : 0;
  for (int half = n / 2; half; half /= 2) {
    __syncthreads();
    if (threadIdx.x < half) part[threadIdx.x] += part[threadIdx.x + half];
  }
  if (threadIdx.x == 0) atomicAdd(out, part[0]);
}

LINE(returns_before_its_slot) {
  __shared__ float slot[1024];
  if (along_x() >= n) return;
  slot[threadIdx.x] = in[along_x()];
  __syncthreads();
  out[along_x()] = slot[threadIdx.x ^ 1];
}

LINE(checks_only_the_block) {
  if (blockIdx.x * blockDim.x < n) out[along_x()] = in[along_x()];
}

LINE(tail_at_least_64) {
  __shared__ float part[1024];
  int t = threadIdx.x;
  part[t] = along_x() < n ? in[along_x()] : 0;
  __syncthreads();
  for (int half = blockDim.x / 2; half > 32; half /= 2) {
    if (t < half) part[t] += part[t + half];
    __syncthreads();
  }
  if (t < 32) atomicAdd(out, part[t] + part[t + 32]);
}

LINE(rows_at_most_64) {
  __shared__ float own[64][10];
  for (int k = 0; k < n; ++k) own[threadIdx.x][k] = in[k] * threadIdx.x;
  if (along_x() < 1000) out[along_x()] = own[threadIdx.x][n / 2];
}

LINE(queue_at_most_256) {
  __shared__ int queue[256], length;
  if (threadIdx.x == 0) length = 0;
  __syncthreads();
  if (along_x() < n && in[along_x()] > 0) queue[atomicAdd(&length, 1)] = along_x();
  __syncthreads();
  for (int k = threadIdx.x; k < length; k += blockDim.x) out[queue[k]] = k;
}

LINE(row_of_any_length) { out[blockIdx.x * n + threadIdx.x] = 2 * in[blockIdx.x * n + threadIdx.x]; }

LINE(fixed_grid_30) {
  for (int i = blockIdx.x * 128 + threadIdx.x; i < n; i += 30 * 128) out[i] += in[i];
}

LINE(both_shared) {
  __shared__ float first;
  if (threadIdx.x == 0) first = in[0];
  lent[2 * threadIdx.x + 1] = along_x() < n ? in[along_x()] : 0;
  __syncthreads();
  if (along_x() < n) out[along_x()] = first + lent[2 * (threadIdx.x ^ 1) + 1];
}

LINE(unguarded_border) {
  int i = along_x();
  out[i] = i > 0 && i < n - 1 ? in[i - 1] + in[i + 1] : 0;
}

PLANE(tile_12x12) {
  __shared__ float tile[12][13];
  int x = along_x(), y = along_y();
  tile[threadIdx.y][threadIdx.x] = x < w && y < h ? in[y * w + x] : 0;
  __syncthreads();
  float sum = 0;
  for (int k = 0; k < 12; ++k) sum += tile[k][threadIdx.x] * tile[threadIdx.y][k];
  if (x < w && y < h) out[y * w + x] = sum;
}

PLANE(square_steps) {
  float sum = 0;
  for (int row = threadIdx.y; row < h; row += blockDim.x) sum += in[row];
  if (along_x() < w && along_y() < h) atomicAdd(out + along_x(), sum);
}

PLANE(transpose_32x8) {
  __shared__ float tile[32][33];
  int x = blockIdx.x * 32 + threadIdx.x, y = blockIdx.y * 32 + threadIdx.y;
  for (int k = 0; k < 32; k += 8)
    if (x < w && y + k < h) tile[threadIdx.y + k][threadIdx.x] = in[(y + k) * w + x];
  __syncthreads();
  x = blockIdx.y * 32 + threadIdx.x, y = blockIdx.x * 32 + threadIdx.y;
  for (int k = 0; k < 32; k += 8)
    if (x < h && y + k < w) out[(y + k) * h + x] = tile[threadIdx.x][threadIdx.y + k];
}

// ---- Right at any block of whole waves.

LINE(safe_grid_stride) {
  for (size_t i = along_x(); i < n; i += gridDim.x * blockDim.x) out[i] = 2 * in[i];
}

LINE(wave_for_each_row) {
  int lane = threadIdx.x % warpSize, row = along_x() / warpSize;
  if (row >= n) return;
  float v = 0;
  for (int c = lane; c < 1000; c += warpSize) v += in[row * 1000 + c];
  atomicAdd(out + row, v);
}

LINE(safe_rows_by_stride) {
  for (int row = blockIdx.x; row < n; row += gridDim.x)
    for (int c = threadIdx.x; c < 100; c += blockDim.x) out[row * 100 + c] = in[c];
}

LINE(safe_clamped_window) {
  int i = along_x();
  float v = 0;
  for (int k = -8; k <= 8; ++k) v += in[min(max(i + k, 0), n - 1)];
  if (i < n) out[i] = v;
}

LINE(safe_divided_guard) {
  int row = along_x() / n, column = along_x() % n;
  if (row < 7) out[column * 7 + row] = in[row * n + column];
}

LINE(safe_halo_with_room) {
  __shared__ float line[1024 + 2];
  int i = along_x(), t = threadIdx.x + 1;
  line[t] = i < n ? in[i] : 0;
  if (threadIdx.x == 0) line[0] = i > 0 ? in[i - 1] : 0;
  if (threadIdx.x == blockDim.x - 1) line[t + 1] = i + 1 < n ? in[i + 1] : 0;
  __syncthreads();
  if (i < n) out[i] = line[t - 1] + line[t + 1];
}

LINE(safe_wave_partials) {
  __shared__ float partial[32];
  float v = over_warp(along_x() < n ? in[along_x()] : 0);
  if (threadIdx.x % 32 == 0) partial[threadIdx.x / 32] = v;
  __syncthreads();
  if (threadIdx.x == 0) {
    for (int k = 1; k < blockDim.x / 32; ++k) v += partial[k];
    partial[0] = v;
  }
  __syncthreads();
  if (threadIdx.x < n) atomicAdd(out, partial[0]);
}

LINE(safe_joined_grid) {
  int i = (blockIdx.y * gridDim.x + blockIdx.x) * blockDim.x + threadIdx.x;
  if (i < n) out[i] = 2 * in[i];
}

LINE(traps_above_96) {
#ifdef __HIP__
  if (blockDim.x > 96) __builtin_trap();
#else
  if (blockDim.x > 96) __trap();
#endif
  if (along_x() < n) out[along_x()] = 2 * in[along_x()];
}

LINE(swizzled_32) {
  float* tile = out + blockIdx.x * 128 + threadIdx.x % 8 * 16 + threadIdx.x / 8;
  for (int k = 0; k < 4; ++k) tile[4 * k] = in[k];
}

LINE(bitonic_256) {
  __shared__ float keys[256];
  int t = threadIdx.x;
  keys[t] = along_x() < n ? in[along_x()] : 0;
#pragma unroll 1
  for (int run = 2; run <= 256; run *= 2)
#pragma unroll 1
    for (int gap = run / 2; gap; gap /= 2) {
      __syncthreads();
      float mine = keys[t], other = keys[t ^ gap];
      if ((t ^ gap) > t && mine > other == !(t & run)) keys[t] = other, keys[t ^ gap] = mine;
    }
  __syncthreads();
  if (along_x() < n) out[along_x()] = keys[t];
}

PLANE(tile_from_a_quotient_16x16) {
  int x = blockIdx.x % w * 16 + threadIdx.x, y = blockIdx.x / w * 16 + threadIdx.y;
  if (y < h) out[(blockIdx.y * h + y) * 16 * w + x] = in[y] + in[x];
}

PLANE(halo_32x6) {
  __shared__ float tile[8][34];
  int x = threadIdx.x, y = threadIdx.y, at = min(along_y(), h - 1) * w + min(along_x(), w - 1);
  tile[y + 1][x + 1] = in[at];
  if (y == 0) tile[0][x + 1] = in[at + w], tile[7][x + 1] = in[at + 2 * w];
  if (y == 1 && x < 6) tile[x + 1][0] = in[at + 1], tile[x + 1][33] = in[at + 2];
  __syncthreads();
  float sum = tile[y][x + 1] + tile[y + 2][x + 1] + tile[y + 1][x] + tile[y + 1][x + 2];
  if (along_x() < w && along_y() < h) out[at] = sum;
}

PLANE(looped_tile_at_most_16x16) {
  __shared__ float tile[20 * 20];
  for (int i = threadIdx.y * blockDim.x + threadIdx.x; i < 400; i += blockDim.x * blockDim.y)
    tile[i] = in[min(blockIdx.y * blockDim.y + i / 20, h - 1u) * w +
                 min(blockIdx.x * blockDim.x + i % 20, w - 1u)];
  __syncthreads();
  float sum = 0;
  for (int k = 0; k < 25; ++k) sum += tile[(threadIdx.y + k / 5) * 20 + threadIdx.x + k % 5];
  if (along_x() < w && along_y() < h) out[along_y() * w + along_x()] = sum;
}

PLANE(slots_for_one_row) {
  __shared__ float slots[1024];
  bool is_inside = along_x() < w && along_y() < h;
  slots[threadIdx.x] = is_inside ? in[along_y() * w + along_x()] : 0;
  __syncthreads();
  if (is_inside) out[along_y() * w + along_x()] = slots[threadIdx.x ^ 1];
}

LINE(halo_of_any_block) {
  __shared__ float line[1024];
  int t = threadIdx.x, i = blockIdx.x * (blockDim.x - 2) + t;
  line[t] = i < n ? in[i] : 0;
  __syncthreads();
  if (t > 0 && t < blockDim.x - 1 && i < n) out[i] = line[t - 1] + line[t + 1];
}

LINE(halo_without_shared_memory) {
  int i = blockIdx.x * 24 + threadIdx.x;
  float value = in[min(i, n - 1)];
  value += __shfl_xor_sync(~0u, value, 8);
  if (threadIdx.x < 24 && i < n) out[i] = value;
}

LINE(bias_by_thread) {
  if (along_x() < n) out[along_x()] += in[threadIdx.x];
}

LINE(four_of_a_row) {
  for (int k = 0; k < 4; ++k) out[blockIdx.x * n + k * blockDim.x + threadIdx.x] *= 2;
}

PLANE(tiles_from_an_argument) {
  float sum = 0;
  for (int tile = 0; tile < h; ++tile) sum += in[tile * blockDim.x + threadIdx.x];
  if (along_x() < w) out[along_x()] = sum;
}

PLANE(blocks_in_a_row) {
  int x = blockIdx.x % h * blockDim.x + threadIdx.x;
  if (x < w) out[blockIdx.x / h * w + x] = in[x];
}

LINE(fixed_threads_8192) {
#pragma unroll 1
  for (int i = along_x(); i < n; i += 8192) out[i] *= 2;
}

LINE(one_result) {
  float sum = 0;
  for (int i = along_x(); i < n; i += gridDim.x * blockDim.x) sum += in[i];
  sum = over_warp(sum);
  if (threadIdx.x == 0) *out = sum;
}

LINE(counts_unchecked) { atomicAdd(out, 1.0f / (along_x() + 1)); }

LINE(skips_a_partial_block) {
  int i = 2 * blockIdx.x * blockDim.x + threadIdx.x;
  if (i + blockDim.x < n) out[i] = in[i], out[i + blockDim.x] = in[i + blockDim.x];
}

__constant__ int starts[4096];

LINE(segment_for_each_block) {
  for (int i = starts[blockIdx.x] + threadIdx.x; i < starts[blockIdx.x + 1]; i += blockDim.x)
    out[i] *= 2;
}

PLANE(flattened_tiles_64) {
  int x = blockIdx.x % h * 64 + threadIdx.x;
  if (x < w) out[blockIdx.x / h * w + x] = in[x];
}

LINE(unguarded_halo) {
  __shared__ float line[1026];
  line[threadIdx.x + 1] = along_x();
  if (threadIdx.x < 2) line[threadIdx.x * (blockDim.x + 1)] = in[along_x()];
  __syncthreads();
  if (threadIdx.x < 8) out[along_x()] = line[threadIdx.x] + line[threadIdx.x + 2];
}

LINE(row_within_its_slots) {
  __shared__ float row[128];
  row[threadIdx.x] = in[blockIdx.x * n + threadIdx.x];
  __syncthreads();
  out[blockIdx.x * n + threadIdx.x] = row[threadIdx.x] - row[0];
}

PLANE(eight_for_each_row) {
  int row = blockIdx.x * (blockDim.x / 8) + threadIdx.x / 8;
  if (row < h)
    for (int i = threadIdx.x % 8; i < w; i += 8) out[row * w + i] = in[i];
}

LINE(safe_rows_of_32_elements) {
  int row = along_x() / 32, column = along_x() % 32;
  if (row < n) out[column * n + row] = in[row];
}

PLANE(halo_from_an_argument_256) {
  __shared__ float line[256];
  int t = threadIdx.x, i = blockIdx.x * (256 - 2 * h) + t - h;
  line[t] = i >= 0 && i < w ? in[i] : 0;
  __syncthreads();
  if (t >= h && t < 256 - h && i < w) out[i] = line[t - h] + line[t + h];
}

LINE(four_rows_of_32) {
  if (blockIdx.x * 4 >= n) return;
  for (int k = 0; k < 4; ++k) out[(blockIdx.x * 4 + k) * 32 + threadIdx.x] *= 2;
}

LINE(scratch_for_one_thread) {
  __shared__ float own[64];
  if (along_x() >= n) return;
  for (int k = 0; k < 64; ++k) own[k] = in[k * n + along_x()];
  out[along_x()] = own[n % 64];
}

LINE(warp_totals_128) {
  __shared__ float of_warp[4], total;
  float own = along_x() < n ? in[along_x()] : 0, sum = over_warp(own);
  int lane = threadIdx.x % 32;
  if (lane == 0) of_warp[threadIdx.x / 32] = sum;
  __syncthreads();
  sum = over_warp(lane < 4 ? of_warp[lane] : 0);
  if (threadIdx.x == 0) total = sum;
  __syncthreads();
  if (along_x() < n) out[along_x()] = own / total;
}

LINE(share_of_the_blocks_total) {
  __shared__ float slots[1024];
  float own = slots[threadIdx.x] = along_x() < n ? in[along_x()] : 0;
  for (int half = blockDim.x / 2; __syncthreads(), half; half /= 2)
    if (threadIdx.x < half) slots[threadIdx.x] += slots[threadIdx.x + half];
  if (along_x() < n) out[along_x()] = own / slots[0];
}

LINE(safe_python_indices) {
  long long i = (long long)(int)blockIdx.x * (int)blockDim.x + (int)threadIdx.x;
  if (i >= n) return;
  long long bin = in[i + (i >> 63 & n)];
  atomicAdd(out + bin + (bin >> 63 & n), 1.0f);
}

LINE(checked_tiles_at_most_128) {
  __shared__ float tile[128];
  float sum = 0;
  for (int first = 0; first < n; first += blockDim.x) {
    if (first + threadIdx.x < n) tile[threadIdx.x] = in[first + threadIdx.x];
    __syncthreads();
    for (int k = 0; k < blockDim.x && first + k < n; ++k) sum += tile[k];
    __syncthreads();
  }
  if (along_x() < n) out[along_x()] = sum;
}

extern "C" __global__ void any_window_at_most_16x16(float* out, float* in, int w, int h, int side) {
  __shared__ float tile[24][24];
  int left = blockIdx.x * blockDim.x, top = blockIdx.y * blockDim.y;
  for (int y = threadIdx.y; y < 16 + side; y += blockDim.y)
    for (int x = threadIdx.x; x < 16 + side; x += blockDim.x)
      tile[y][x] = in[min(top + y, h - 1) * w + min(left + x, w - 1)];
  __syncthreads();
  if (left + threadIdx.x >= w || top + threadIdx.y >= h) return;
  float sum = 0;
  for (int y = 0; y < side; ++y)
    for (int x = 0; x < side; ++x) sum += tile[threadIdx.y + y][threadIdx.x + x];
  out[(top + threadIdx.y) * w + left + threadIdx.x] = sum;
}

#ifndef __HIP__
LINE(safe_count_by_barrier) {
  int count = __syncthreads_count(along_x() < n && in[along_x()] > 0);
  if (threadIdx.x == 0) atomicAdd((int*)out, count);
}
#endif

LINE(safe_compaction) {
  __shared__ int count, first;
  if (threadIdx.x == 0) count = 0;
  __syncthreads();
  int slot = along_x() < n && in[along_x()] > 0 ? atomicAdd(&count, 1) : -1;
  __syncthreads();
  if (threadIdx.x == 0) first = atomicAdd((int*)out, count);
  __syncthreads();
  if (slot >= 0) out[1 + first + slot] = in[along_x()];
}

LINE(safe_column_walk) {
  if (along_x() < 1024)
    for (int i = along_x(); i < 1024 * n; i += 1024) out[i] *= 2;
}

LINE(safe_pairs_with_a_tail) {
  int i = 2 * blockIdx.x * blockDim.x + threadIdx.x;
  if (i + blockDim.x < n) out[i] = in[i], out[i + blockDim.x] = in[i + blockDim.x];
  else if (i < n) out[i] = 2 * in[i];
}
