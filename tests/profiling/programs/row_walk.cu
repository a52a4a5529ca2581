// Each thread scans a row of its own. The arguments, if any, are the edit that a profile advises:
// the threads, the dynamic shared bytes and the carve-out. The program checks its own results.
#include <cstdlib>
#include <vector>

const int ROWS = 1000000, WIDTH = 27, REPEATS = 20;

__global__ void row_scan(float* out, const float* in, int rows, int width) {
    long row = blockIdx.x * blockDim.x + threadIdx.x;
    float sum = 0;
    for (int j = 0; row < rows && j < width; j++) out[row * width + j] = sum += in[row * width + j];
}

int main(int count, char** words) {
    int threads = 256, shared_bytes = 0;
    if (count == 4) {
        threads = atoi(words[1]), shared_bytes = atoi(words[2]);
        cudaFuncSetAttribute(row_scan, cudaFuncAttributePreferredSharedMemoryCarveout, atoi(words[3]));
    }
    std::vector<float> host(ROWS * WIDTH, 1);
    float *in, *out;
    cudaMalloc(&in, 4 * host.size());
    cudaMalloc(&out, 4 * host.size());
    cudaMemcpy(in, host.data(), 4 * host.size(), cudaMemcpyHostToDevice);
    for (int repeat = 0; repeat < REPEATS; repeat++)
        row_scan<<<(ROWS + threads - 1) / threads, threads, shared_bytes>>>(out, in, ROWS, WIDTH);
    cudaMemcpy(host.data(), out, 4 * host.size(), cudaMemcpyDeviceToHost);
    return host.back() != WIDTH;
}
