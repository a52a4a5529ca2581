/* Copies n floats, one a work-item.

   launchcfg sweep examples/vcopy.cl --arg 'f32[n]=random' --arg 'f32[n]' --arg i32=n
*/

__kernel void vcopy(__global const float* in, __global float* out, int n)
{
    int i = get_global_id(0);
    if (i < n)
        out[i] = in[i];
}
