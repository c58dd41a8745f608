"""A set of kernels, each of which can be written out as a user's kernel file."""

from pathlib import Path

from conformance import kernel

ROOT = str(Path(__file__).parents[2])


class Registry(dict):
    """Maps each kernel's name to its op and its function."""

    def add(self, op, dtypes="float32"):
        def register(function):
            self[function.__name__] = op, kernel(dtypes=dtypes)(function)
            return function

        return register

    def write(self, name, folder):
        op, function = self[name]
        path = folder / f"{name}.py"
        path.write_text(
            f"import sys\nsys.path.append({ROOT!r})\n"
            f"import {function.__module__} as module\n"
            f"{op} = module.KERNELS[{name!r}][1]\n"
        )
        return path
