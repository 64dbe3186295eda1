from setuptools import setup
from torch.utils.cpp_extension import BuildExtension, CUDAExtension

setup(
    name="extension",
    py_modules=[],
    ext_modules=[CUDAExtension("extension", ["module.cpp", "versions.cu"])],
    cmdclass={"build_ext": BuildExtension},
)
