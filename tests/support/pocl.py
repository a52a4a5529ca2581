"""Small OpenCL kernels, for sweeps on the CPU."""


def kernel(body, parameters="global const float* in, global float* out, int n"):
    start = "int i = get_global_id(0), size = get_local_size(0);"
    return f"kernel void k({parameters}) {{ {start} {body} }}".encode()


def statuses(found):
    return {trial.threads: trial.status for trial in found.trials}
