"""A set of kernels, each of which can be written out as a user's kernel file."""

from pathlib import Path

from conformance import kernel

ROOT = str(Path(__file__).parents[2])


class Registry(dict):
    """Maps each kernel's name to its op and its function."""

    def __init__(self, module):
        self.module = module
        self.causes = {}  # of those whose mistakes have names

    def add(self, op, dtypes="float32", cause="", forward=None):
        """With `forward`, the function is that kernel's backward pass."""

        def register(function):
            declare = kernel(dtypes=dtypes, backward=forward and function)
            self[function.__name__] = op, declare(forward or function)
            self.causes[function.__name__] = set(cause.split())
            return function

        return register

    def write(self, name, folder):
        op, _ = self[name]
        path = folder / f"{name}.py"
        path.write_text(
            f"import sys\nsys.path.append({ROOT!r})\n"
            f"import {self.module} as module\n"
            f"{op} = module.KERNELS[{name!r}][1]\n"
        )
        return path
