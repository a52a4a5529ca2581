/* C = A B for row-major matrices, one element of C a work-item, with no tiling.

   launchcfg sweep examples/sgemm.cl -n 512x512 --arg 'f32[ny*256]=random' \
       --arg 'f32[256*nx]=random' --arg 'f32[n]' --arg i32=nx --arg i32=ny --arg i32=256
*/

__kernel void sgemm(__global const float* a, __global const float* b, __global float* c,
                    int columns, int rows, int depth)
{
    int column = get_global_id(0);
    int row = get_global_id(1);
    if (column >= columns || row >= rows)
        return;

    float sum = 0.0f;
    for (int k = 0; k < depth; k++)
        sum += a[row * depth + k] * b[k * columns + column];
    c[row * columns + column] = sum;
}
