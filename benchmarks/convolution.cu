// A 9x9 convolution of an image that has a border of 4 pixels, for tuning. A block of BX x BY makes
// COLS x ROWS pixels a thread. With STAGED, it first copies its inputs to shared memory.

#define SIDE 9
#define TILE_WIDTH (BX * COLS + SIDE - 1)
#define TILE_HEIGHT (BY * ROWS + SIDE - 1)

extern "C" __global__ void convolution(const float* __restrict__ in,
                                       const float* __restrict__ weights, float* out,
                                       int width, int height)
{
    int x = threadIdx.x, y = threadIdx.y, pitch = width + SIDE - 1;
    int left = blockIdx.x * BX * COLS, top = blockIdx.y * BY * ROWS;
#define INPUT(row, column) \
    in[min(top + (row), height + SIDE - 2) * pitch + min(left + (column), pitch - 1)]
#if STAGED
    __shared__ float tile[TILE_HEIGHT][TILE_WIDTH];
    for (int row = y; row < TILE_HEIGHT; row += BY)
        for (int column = x; column < TILE_WIDTH; column += BX)
            tile[row][column] = INPUT(row, column);
    __syncthreads();
#define PIXEL(row, column) tile[row][column]
#else
#define PIXEL INPUT
#endif

    float sums[ROWS][COLS] = {{0}};
    constexpr int unrolled = UNROLL;
#pragma unroll unrolled
    for (int j = 0; j < SIDE; j++)
#pragma unroll
        for (int i = 0; i < SIDE; i++)
#pragma unroll
            for (int r = 0; r < ROWS; r++)
#pragma unroll
                for (int s = 0; s < COLS; s++)
                    sums[r][s] += weights[i * SIDE + j] * PIXEL(y * ROWS + r + i, x + s * BX + j);

    for (int r = 0; r < ROWS; r++)
        for (int s = 0; s < COLS; s++) {
            int row = top + y * ROWS + r, column = left + x + s * BX;
            if (row < height && column < width)
                out[row * width + column] = sums[r][s];
        }
}
