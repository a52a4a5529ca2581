// An ordinary HIP program. It declares what it uses, since AMD's runtime comes with no headers.
#define __global__ __attribute__((global))

struct dim3 {
    unsigned x, y, z;
    dim3(unsigned x = 1, unsigned y = 1, unsigned z = 1) : x(x), y(y), z(z) {}
};
typedef struct ihipStream_t* hipStream_t;
typedef unsigned long size_t;
enum { hipMemcpyHostToDevice = 1, hipMemcpyDeviceToHost, hipMemcpyDefault = 4 };

extern "C" {
int __hipPushCallConfiguration(dim3, dim3, size_t = 0, hipStream_t = 0);
int hipLaunchKernel(const void*, dim3, dim3, void**, size_t, hipStream_t);
int hipMalloc(void*, size_t);
int hipMemcpy(void*, const void*, size_t, int);
int hipStreamCreate(hipStream_t*);
int hipModuleLoad(void**, const char*);
int hipModuleGetFunction(void**, void*, const char*);
int hipModuleLaunchKernel(void*, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,
                          unsigned, hipStream_t, void**, void**);
int puts(const char*);

__global__ void vcopy(const float* in, float* out, int n)
{
    int i = __builtin_amdgcn_workgroup_id_x() * __builtin_amdgcn_workgroup_size_x() +
            __builtin_amdgcn_workitem_id_x();
    if (i < n)
        out[i] = in[i];
}
}

// The same launch, from a module's file, on a stream, and with its parameters packed.
void from_module(const char* path, float* in, float* out, int n)
{
    void *module, *function;
    hipStream_t stream;
    hipModuleLoad(&module, path);
    hipModuleGetFunction(&function, module, "vcopy");
    hipStreamCreate(&stream);
    struct { float *in, *out; int n; } packed = {in, out, n};
    size_t size = sizeof packed;
    void* extra[] = {(void*)1, &packed, (void*)2, &size, (void*)3};
    hipModuleLaunchKernel(function, n / 512, 1, 1, 512, 1, 1, 0, stream, nullptr, extra);
}

int main(int, char** words)
{
    const int n = 1 << 16;
    static float values[n], copied[n];
    for (int i = 0; i < n; i++)
        values[i] = i;
    float *in, *out;
    hipMalloc(&in, sizeof values);
    hipMalloc(&out, sizeof values);
    hipMemcpy(in, values, sizeof values, hipMemcpyHostToDevice);
    from_module(words[1], in, out, n);
    for (int repeat = 0; repeat < 3; repeat++)
        vcopy<<<n / 1024, 1024>>>(in, out, n); // The line of vcopy.
    hipMemcpy(copied, out, sizeof values, hipMemcpyDefault);
    puts(copied[n - 1] == n - 1 ? "right" : "wrong");
}
