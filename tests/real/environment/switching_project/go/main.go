package main

// #cgo LDFLAGS: -lcudart_static -ldl -lrt
// #include <cuda_runtime_api.h>
import "C"
import "fmt"

func main() {
	var runtime C.int
	C.cudaRuntimeGetVersion(&runtime)
	fmt.Print(C.CUDART_VERSION, runtime)
}
