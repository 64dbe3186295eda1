"""Builds a wheel that holds the program."""

import subprocess
import zipfile


def build_wheel(wheel_directory, config_settings=None, metadata_directory=None):
    subprocess.check_call(["nvcc", "main.c", "device.cu", "-o", "program"])
    name, info = "built-1.0-py3-none-linux_x86_64.whl", "built-1.0.dist-info"
    with zipfile.ZipFile(f"{wheel_directory}/{name}", "w") as wheel:
        wheel.write("program")
        wheel.writestr(f"{info}/METADATA", "Metadata-Version: 2.1\nName: built\nVersion: 1.0\n")
        wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: false\nTag: py3-none-linux_x86_64\n")
        wheel.writestr(f"{info}/RECORD", "")
    return name
