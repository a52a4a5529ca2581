/* C = A B for row-major matrices. A block of BX x BY stages STEP columns of A and rows of B in
   shared memory, and each thread keeps COLS x ROWS sums in registers.

   launchcfg sweep examples/tiled_sgemm.cu -n 2048x2048 --block-macro BX,BY --per-thread COLS,ROWS \
       --param COLS=1,2,4,8 --param ROWS=1,2,4,8 --param STEP=8,16,32 \
       --arg 'f32[ny*1024]=random' --arg 'f32[1024*nx]=random' --arg 'f32[n]' \
       --arg i32=nx --arg i32=ny --arg i32=1024
*/

extern "C" __global__ void tiled_sgemm(const float* a, const float* b, float* c,
                                       int columns, int rows, int depth)
{
    __shared__ float a_tile[BY * ROWS][STEP], b_tile[STEP][BX * COLS];
    int x = threadIdx.x, y = threadIdx.y;
    int left = blockIdx.x * BX * COLS, top = blockIdx.y * BY * ROWS;
    float sums[ROWS][COLS] = {{0}};

    for (int start = 0; start < depth; start += STEP) {
        for (int i = y * BX + x; i < BY * ROWS * STEP; i += BX * BY) {
            int row = top + i / STEP, k = start + i % STEP;
            a_tile[i / STEP][i % STEP] = row < rows && k < depth ? a[row * depth + k] : 0;
        }
        for (int i = y * BX + x; i < STEP * BX * COLS; i += BX * BY) {
            int k = start + i / (BX * COLS), column = left + i % (BX * COLS);
            b_tile[k - start][column - left] =
                k < depth && column < columns ? b[k * columns + column] : 0;
        }
        __syncthreads();
        for (int k = 0; k < STEP; k++)
            for (int r = 0; r < ROWS; r++)
                for (int s = 0; s < COLS; s++)
                    sums[r][s] += a_tile[y + r * BY][k] * b_tile[k][x + s * BX];
        __syncthreads();
    }
    for (int r = 0; r < ROWS; r++)
        for (int s = 0; s < COLS; s++) {
            int row = top + y + r * BY, column = left + x + s * BX;
            if (row < rows && column < columns)
                c[row * columns + column] = sums[r][s];
        }
}
