// Prints the release of each object's headers, of the compiler, and of the library.
#include <cuda_runtime_api.h>
#include <stdio.h>

int device_compiler(void), device_headers(void);

int main(void) {
    int runtime = 0;
    cudaRuntimeGetVersion(&runtime);
    printf("%d %d", CUDART_VERSION, runtime);
#ifndef HOST_ONLY
    printf(" %d %d", device_compiler(), device_headers());
#endif
    return 0;
}
