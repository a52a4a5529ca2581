/* Averages each pixel with its four neighbours. The border is copied.

   launchcfg sweep examples/stencil.cl -n 1920x1080 --arg 'f32[n]=random' --arg 'f32[n]' \
       --arg i32=nx --arg i32=ny
*/

__kernel void stencil(__global const float* in, __global float* out, int width, int height)
{
    int x = get_global_id(0);
    int y = get_global_id(1);
    if (x >= width || y >= height)
        return;

    int i = y * width + x;
    if (x == 0 || y == 0 || x == width - 1 || y == height - 1)
        out[i] = in[i];
    else
        out[i] = 0.2f * (in[i] + in[i - 1] + in[i + 1] + in[i - width] + in[i + width]);
}
