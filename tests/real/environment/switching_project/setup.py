from setuptools import Extension, setup

module = Extension("program", ["main.c"], define_macros=[("HOST_ONLY", "1")], libraries=["cudart_static"])
setup(name="program", ext_modules=[module], packages=[])
