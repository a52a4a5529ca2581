/* C = A B for row-major matrices. A work-group of BX x BY stages STEP columns of A and rows of B in
   local memory, and each work-item keeps COLS x ROWS sums in registers.

   launchcfg sweep examples/tiled_sgemm.cl -n 256x256 --block-macro BX,BY --per-thread COLS,ROWS \
       --param COLS=1,2,4 --param ROWS=1,2,4 --param STEP=8,16 --evaluations 12 \
       --arg 'f32[ny*128]=random' --arg 'f32[128*nx]=random' --arg 'f32[n]' \
       --arg i32=nx --arg i32=ny --arg i32=128
*/

__kernel void tiled_sgemm(__global const float* a, __global const float* b, __global float* c,
                          int columns, int rows, int depth)
{
    __local float a_tile[BY * ROWS][STEP], b_tile[STEP][BX * COLS];
    int x = get_local_id(0), y = get_local_id(1);
    int left = get_group_id(0) * BX * COLS, top = get_group_id(1) * BY * ROWS;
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
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int k = 0; k < STEP; k++)
            for (int r = 0; r < ROWS; r++)
                for (int s = 0; s < COLS; s++)
                    sums[r][s] += a_tile[y + r * BY][k] * b_tile[k][x + s * BX];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    for (int r = 0; r < ROWS; r++)
        for (int s = 0; s < COLS; s++) {
            int row = top + y + r * BY, column = left + x + s * BX;
            if (row < rows && column < columns)
                c[row * columns + column] = sums[r][s];
        }
}
