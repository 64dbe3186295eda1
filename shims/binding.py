"""Written by `cudaup venv`: gives this Python the variables of its project's CUDA toolkit.

The answers of cuda-env are kept for as long as the variables and files behind them stay the same.
Whatever goes wrong here, Python starts as usual.
"""

import marshal
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Dict, List, Optional, Tuple

    Answer = Tuple[Dict[str, Optional[int]], List[str]]

COMMAND: "List[str]" = []  # cudaup fills these in.
INPUTS: "List[str]" = []
CACHE = ""
MARK = "CUDAUP_ENTERED"
MOST_ANSWERS = 16


class Preloader:
    """The loader has read its search path before Python starts, so libraries are loaded by path."""

    def __init__(self, libraries: "Dict[str, List[str]]") -> None:
        self.libraries = libraries

    def find_spec(self, name: str, path: object = None, target: object = None) -> None:
        for library in self.libraries.pop(name, ()):
            try:
                __import__("ctypes").CDLL(library)
            except OSError:
                pass


def modified(path: str) -> "Optional[int]":
    try:
        return os.stat(path).st_mtime_ns
    except OSError:
        return None


def ask() -> "Answer":
    import subprocess

    output = subprocess.check_output(COMMAND, stdin=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    items = os.fsdecode(output).split("\0")
    return {item[1:]: modified(item[1:]) for item in items if item[:1] == "w"}, items


def answer() -> "List[str]":
    key = "\0".join([os.environ.get(name, "") for name in INPUTS])
    answers: "Dict[str, Answer]" = {}
    try:
        with open(CACHE, "rb") as file:
            answers = marshal.loads(file.read())
        watched, items = answers[key]
        if all(modified(path) == time for path, time in watched.items()):
            return items
    except (OSError, KeyError, ValueError, EOFError, TypeError):
        pass
    answers = dict(list(answers.items())[-MOST_ANSWERS:])
    answers[key] = ask()
    try:
        scratch = f"{CACHE}.{os.getpid()}"
        with open(scratch, "wb") as output:
            output.write(marshal.dumps(answers, 4))
        os.replace(scratch, CACHE)
    except OSError:
        pass
    return answers[key][1]


def bind() -> None:
    entered = os.environ.get(MARK)
    if entered == "cuda-env":
        return
    libraries: "Dict[str, List[str]]" = {}
    for item in answer():
        kind, (name, _, value) = item[:1], item[1:].partition("=")
        if kind == "s":
            os.environ[name] = value
        elif kind == "u":
            os.environ.pop(name, None)
        elif kind == "l":
            libraries.setdefault(name, []).append(value)
        elif kind == "d" and sys.platform == "win32" and hasattr(os, "add_dll_directory"):
            os.add_dll_directory(item[1:])
    if libraries:
        sys.meta_path.insert(0, Preloader(libraries))


try:
    bind()
except Exception:  # noqa: BLE001, S110
    pass
