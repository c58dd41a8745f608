"""`conformance schema`: the JSON Schema of case files."""

from argparse import Namespace

from conformance.files.case_model import json_schema


def main(arguments: Namespace) -> int:
    print(json_schema(), end="")
    return 0
