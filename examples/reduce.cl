/* Sums n floats into one partial sum a work-group. The tree needs a power-of-two size and one
   float of local memory a work-item.

   launchcfg sweep examples/reduce.cl -n 2^20 --arg 'f32[n]=random' \
       --arg 'f32[blocks]:sum' --arg i32=n --arg 'shared[4*threads]'
*/

__kernel void reduce(__global const float* in, __global float* partial, int n,
                     __local float* sums)
{
    int t = get_local_id(0);
    int i = get_global_id(0);

    sums[t] = i < n ? in[i] : 0.0f;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int step = get_local_size(0) / 2; step > 0; step /= 2) {
        if (t < step)
            sums[t] += sums[t + step];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    if (t == 0)
        partial[get_group_id(0)] = sums[0];
}
