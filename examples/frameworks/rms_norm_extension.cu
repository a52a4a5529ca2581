// The extension module of docs/pytorch.md. It takes addresses in place of tensors, so that it needs
// none of PyTorch's headers and compiles in seconds.
#include <Python.h>

#include "rms_norm.cu"

static PyObject* launch(PyObject*, PyObject* arguments)
{
    unsigned long long in, out, stream;
    int columns, threads, blocks;
    if (!PyArg_ParseTuple(arguments, "KKiiiK", &in, &out, &columns, &threads, &blocks, &stream))
        return nullptr;
    rms_norm<<<blocks, threads, 0, (cudaStream_t)stream>>>(
        (const __nv_bfloat16*)in, (__nv_bfloat16*)out, columns);
    if (cudaError_t error = cudaGetLastError())
        return PyErr_Format(PyExc_RuntimeError, "%s", cudaGetErrorString(error));
    Py_RETURN_NONE;
}

static PyMethodDef functions[] = {{"launch", launch, METH_VARARGS}, {}};
static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "norms", nullptr, -1, functions};

PyMODINIT_FUNC PyInit_norms() { return PyModule_Create(&definition); }
