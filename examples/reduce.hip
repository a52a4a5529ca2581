/* Sums n floats into one partial sum a block. The tree needs a power-of-two block and one float
   of dynamic shared memory a thread.

   launchcfg sweep examples/reduce.hip -n 2^20 --arg 'f32[n]=random' \
       --arg 'f32[blocks]:sum' --arg i32=n --shared '4*threads'
*/

#include <hip/hip_runtime.h>

extern "C" __global__ void reduce(const float* in, float* partial, int n)
{
    extern __shared__ float sums[];
    int t = threadIdx.x;
    int i = blockIdx.x * blockDim.x + t;

    sums[t] = i < n ? in[i] : 0.0f;
    __syncthreads();
    for (int step = blockDim.x / 2; step > 0; step /= 2) {
        if (t < step)
            sums[t] += sums[t + step];
        __syncthreads();
    }
    if (t == 0)
        partial[blockIdx.x] = sums[0];
}
