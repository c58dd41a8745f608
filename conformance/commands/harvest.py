"""`conformance harvest`: a model's layers as a case file."""

import sys
from argparse import Namespace
from contextlib import redirect_stdout

from conformance.errors import UsageError
from conformance.models.harvesting import check_free, harvest
from conformance.models.model import printable


def main(arguments: Namespace) -> int:
    output, source = arguments.output, arguments.model
    check_free(output, arguments.force)
    if output.suffix.lower() in (".keras", ".onnx", ".py"):
        raise UsageError(f"{output} is named as a model is; a case file ends in .yaml")
    with redirect_stdout(sys.stderr):  # whatever the model prints is no part of the report
        found = harvest(source, input_shapes=arguments.input_shape or ())
    found.save(output, force=arguments.force)
    lines = [f"Wrote {len(found.cases)} distinct layers of {found.calls} to {output}."]
    lines += found.left_out()
    if others := ", ".join(f"{n} {kind}" for kind, n in found.others.most_common()):
        lines.append(f"Neither convolution nor linear: {others}.")
    print(*map(printable, lines), sep="\n", file=sys.stdout if output.is_file() else sys.stderr)
    return 0
