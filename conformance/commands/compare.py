"""`conformance compare`: where a ported model departs from its original."""

import os
import sys
from argparse import Namespace
from contextlib import redirect_stdout

from conformance.models.comparing import compare
from conformance.runs.settings import seed


def main(arguments: Namespace) -> int:
    # The models share the cores with NumPy, so torch's idle threads must not spin.
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
    models, shapes = (arguments.original, arguments.port), arguments.input_shape or ()
    with redirect_stdout(sys.stderr):  # whatever the models print is no part of the report
        comparison = compare(*models, input_shapes=shapes, seed=seed(arguments.seed))
    print(comparison)
    return 0 if comparison else 1
