/* C = A B for row-major matrices, one element of C a thread, with no tiling.

   launchcfg sweep examples/sgemm.cu -n 512x512 --arg 'f32[ny*256]=random' \
       --arg 'f32[256*nx]=random' --arg 'f32[n]' --arg i32=nx --arg i32=ny --arg i32=256
*/

extern "C" __global__ void sgemm(const float* a, const float* b, float* c,
                                 int columns, int rows, int depth)
{
    int column = blockIdx.x * blockDim.x + threadIdx.x;
    int row = blockIdx.y * blockDim.y + threadIdx.y;
    if (column >= columns || row >= rows)
        return;

    float sum = 0.0f;
    for (int k = 0; k < depth; k++)
        sum += a[row * depth + k] * b[k * columns + column];
    c[row * columns + column] = sum;
}
