/* Averages each pixel with its four neighbours. The border is copied.

   launchcfg sweep examples/stencil.cu -n 1920x1080 --arg 'f32[n]=random' --arg 'f32[n]' \
       --arg i32=nx --arg i32=ny
*/

extern "C" __global__ void stencil(const float* in, float* out, int width, int height)
{
    int x = blockIdx.x * blockDim.x + threadIdx.x;
    int y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= width || y >= height)
        return;

    int i = y * width + x;
    if (x == 0 || y == 0 || x == width - 1 || y == height - 1)
        out[i] = in[i];
    else
        out[i] = 0.2f * (in[i] + in[i - 1] + in[i + 1] + in[i - width] + in[i + width]);
}
