/* Copies n floats, one a thread.

   launchcfg sweep examples/vcopy.hip --arg 'f32[n]=random' --arg 'f32[n]' --arg i32=n
*/

#include <hip/hip_runtime.h>

extern "C" __global__ void vcopy(const float* in, float* out, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        out[i] = in[i];
}
