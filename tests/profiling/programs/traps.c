// An OpenCL program whose launches a replay could judge wrongly. It checks its own results.
// An argument makes it do something else instead: see `main`.
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { N = 1 << 17, REPEATS = 5 };

static const char *source =
    // Any size is right.
    "kernel void scale(global const float *in, global float *out, float by) {"
    "  out[get_global_id(0)] = by * in[get_global_id(0)] + OFFSET; }"
    // Right for groups of 1 alone, and its output holds the answer before it first runs.
    "kernel void by_group(global const float *in, global float *out) {"
    "  if (!get_local_id(0)) out[get_group_id(0)] = in[get_group_id(0)]; }"
    // At other sizes it reads other elements, which are all alike.
    "kernel void first_of_group(global const int *in, global int *out) {"
    "  out[get_global_id(0)] += in[get_group_id(0) * get_local_size(0)]; }"
    // Right at any size in its first launch, and at 1 alone in the later ones.
    "kernel void in_phases(global int *out, int phase) {"
    "  out[get_global_id(0)] = phase ? get_local_id(0) + phase : -1; }";

static cl_context context;
static cl_command_queue queue;

static cl_mem buffer(void *values)
{
    return clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, N * 4, values, NULL);
}

static void set(cl_kernel kernel, cl_mem first, size_t size, const void *second)
{
    clSetKernelArg(kernel, 0, sizeof first, &first);
    clSetKernelArg(kernel, 1, size, second);
}

#define LAUNCH(kernel, size)                                                                       \
    clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &(size_t){size}, &(size_t){1}, 0, NULL, NULL)

int main(int count, char **words)
{
    const char *mode = count > 1 ? words[1] : "";
    cl_platform_id platform;
    cl_device_id device;
    clGetPlatformIDs(1, &platform, NULL);
    clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL);
    context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    queue = clCreateCommandQueue(context, device, 0, NULL);
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    clBuildProgram(program, 0, NULL, strcmp(mode, "rebuilt") ? "-DOFFSET=0" : "-DOFFSET=(0)", NULL, NULL);
    cl_kernel scale = clCreateKernel(program, "scale", NULL);

    static float in[N], scaled[N];
    static int ones[N], sums[N], phases[N];
    for (int i = 0; i < N; i++)
        in[i] = i, ones[i] = 1;
    cl_mem x = buffer(in), y = buffer(scaled), copy = buffer(in);
    cl_mem a = buffer(ones), b = buffer(sums), c = buffer(phases);
    set(scale, x, sizeof y, &y);
    clSetKernelArg(scale, 2, sizeof(float), &(float){3});

    int repeats = REPEATS;
    if (!strcmp(mode, "counted") && scanf("%d", &repeats) != 1)
        return 9;
    for (int at = 0; at < repeats; at++)
        LAUNCH(scale, strcmp(mode, "half") ? N : N / 2); // The line of scale.
    if (!strcmp(mode, "empty"))
        LAUNCH(scale, 0);
    if (!strcmp(mode, "talkative") && (puts("5") < 0 || !fflush(stdout)))
        return 8; // Standard output was closed, so that should have failed.
    if (!strcmp(mode, "crash") || !strcmp(mode, "wait")) {
        clFinish(queue);
        puts("launched");
        fflush(stdout);
        if (!strcmp(mode, "crash"))
            *(volatile int *)NULL = 0;
        sleep(30);
    }
    if (!*mode) {
        cl_kernel by_group = clCreateKernel(program, "by_group", NULL);
        cl_kernel first_of_group = clCreateKernel(program, "first_of_group", NULL);
        cl_kernel in_phases = clCreateKernel(program, "in_phases", NULL);
        set(by_group, x, sizeof copy, &copy);
        set(first_of_group, a, sizeof b, &b);
        for (int phase = 0; phase < 2; phase++) {
            set(in_phases, c, sizeof phase, &phase);
            LAUNCH(by_group, N);
            LAUNCH(first_of_group, N);
            LAUNCH(in_phases, N);
        }
    }
    clEnqueueReadBuffer(queue, y, CL_TRUE, 0, sizeof scaled, scaled, 0, NULL, NULL);
    clEnqueueReadBuffer(queue, c, CL_TRUE, 0, sizeof phases, phases, 0, NULL, NULL);
    for (int i = 0; i < N / 2; i++)
        if (scaled[i] != 3 * in[i] || (!*mode && phases[i] != 1))
            return puts("wrong"), 1;
    puts("right");
}
