"""CUDA, HIP and OpenCL behind one protocol, each loaded on demand."""
