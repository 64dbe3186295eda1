// Compiles a kernel with NVRTC, and prints its PTX. The runtime profile has no headers.
#include <stdio.h>

int nvrtcCreateProgram(void **, const char *, const char *, int, void *, void *);
int nvrtcCompileProgram(void *, int, void *);
int nvrtcGetPTX(void *, char *);

int main(void) {
    static char ptx[1 << 16];
    void *program;
    const char *source = "__global__ void k(float *x) { *x = sinf(*x); }";
    if (nvrtcCreateProgram(&program, source, "k.cu", 0, 0, 0) || nvrtcCompileProgram(program, 0, 0)) return 1;
    return nvrtcGetPTX(program, ptx) || puts(ptx) < 0;
}
