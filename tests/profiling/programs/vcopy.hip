// An ordinary HIP program. It declares what it uses, since AMD's runtime comes with no headers.
#define __global__ __attribute__((global))

struct dim3 {
    unsigned x, y, z;
    dim3(unsigned x = 1, unsigned y = 1, unsigned z = 1) : x(x), y(y), z(z) {}
};
typedef struct ihipStream_t* hipStream_t;
typedef unsigned long size_t;
enum { hipMemcpyHostToDevice = 1, hipMemcpyDeviceToHost };

extern "C" {
int __hipPushCallConfiguration(dim3, dim3, size_t = 0, hipStream_t = 0);
int hipLaunchKernel(const void*, dim3, dim3, void**, size_t, hipStream_t);
int hipMalloc(void*, size_t);
int hipMemcpy(void*, const void*, size_t, int);
int puts(const char*);

__global__ void vcopy(const float* in, float* out, int n)
{
    int i = __builtin_amdgcn_workgroup_id_x() * __builtin_amdgcn_workgroup_size_x() +
            __builtin_amdgcn_workitem_id_x();
    if (i < n)
        out[i] = in[i];
}
}

int main()
{
    const int n = 1 << 16;
    static float values[n], copied[n];
    for (int i = 0; i < n; i++)
        values[i] = i;
    float *in, *out;
    hipMalloc(&in, sizeof values);
    hipMalloc(&out, sizeof values);
    hipMemcpy(in, values, sizeof values, hipMemcpyHostToDevice);
    for (int repeat = 0; repeat < 3; repeat++)
        vcopy<<<n / 1024, 1024>>>(in, out, n); // The line of vcopy.
    hipMemcpy(copied, out, sizeof values, hipMemcpyDeviceToHost);
    puts(copied[n - 1] == n - 1 ? "right" : "wrong");
}
