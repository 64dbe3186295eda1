#include <cuda_runtime_api.h>

__global__ void nothing() {}

extern "C" int device_compiler() { return __CUDACC_VER_MAJOR__ * 1000 + __CUDACC_VER_MINOR__ * 10; }
extern "C" int device_headers() { return CUDART_VERSION; }
