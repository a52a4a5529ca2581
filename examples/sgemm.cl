// C = A B for row-major matrices, one element of C a work-item, with no tiling.

__kernel void sgemm(__global const float* a, __global const float* b, __global float* c,
                    int columns, int rows, int depth)
{
    int column = get_global_id(0);
    int row = get_global_id(1);
    if (column >= columns || row >= rows)
        return;

    float sum = 0.0f;
    for (int k = 0; k < depth; k++)
        sum += a[row * depth + k] * b[k * columns + column];
    c[row * columns + column] = sum;
}
