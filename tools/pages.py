"""Writes docs/faults.md from the ledger and docs/support.md from the installed backends."""

import sys
from pathlib import Path

from conformance import backends
from conformance.commands.backends import describe_all
from conformance.files import cases, known
from conformance.reports.machine import cpu, instruction_sets
from conformance.runs.gate import BUILT_IN_CASES

DOCS = Path(__file__).parents[1] / "docs"
MADE_BY = "`python -m tools.pages` writes this page."


def distinct():
    """Each fault once, with the entries for the other ways in which it shows."""
    entries = [fault.entry for fault in known.load(known.SHIPPED)]
    firsts = [entry for entry in entries if not entry.same_as]
    return [(e, [other for other in entries if other.same_as == e.name]) for e in firsts]


def smallest_cases():
    """By the name in their file, which a matrix adds its labels to."""
    named = {}
    for case in cases.load(BUILT_IN_CASES / "field-faults.yaml"):
        named.setdefault(case.name.partition(",")[0], []).append(case)
    return named


def faults_page():
    faults, smallest = distinct(), smallest_cases()
    mended = sum(entry.mended for entry, _ in faults)
    lines = [
        "# Faults found",
        "",
        f"{len(faults)} distinct faults in released frameworks, of which a later release has "
        f"mended {mended}. Each has a script",
        "in its [ledger](known-faults.md) entry that shows it with the framework alone, and a case",
        f"in `cases/field-faults.yaml`. {MADE_BY}",
        "",
        "```sh",
        "conformance run cases/field-faults.yaml --backend NAME --no-known",
        "```",
    ]
    for first, others in faults:
        lines += ["", f"## {first.name}", ""]
        lines += [
            "| backends | versions | CPU | symptom | what happens | smallest case | upstream |"
        ]
        lines += ["|---" * 7 + "|"]
        for entry in (first, *others):
            fitting = (c for c in smallest[entry.case] if c.geometry.dtype in entry.dtype)
            versions = ",".join(sorted(map(str, entry.versions), reverse=True))
            cells = (
                ", ".join(f"`{name}`" for name in entry.backend),
                f"{entry.package} `{versions}`".strip(),
                entry.cpu,
                entry.symptom[0],
                entry.reason.strip(),
                f"`{entry.case}`: `{next(fitting).geometry}`",
                f"[report]({entry.link})" if entry.link else "none known",
            )
            lines.append(f"| {' | '.join(cells)} |")
    return "\n".join(lines) + "\n"


def support_page():
    lines = [
        "# What each backend supports",
        "",
        f"As `conformance backends` gives it on {cpu()} with {', '.join(instruction_sets())}.",
        f"What TensorFlow supports depends on the CPU. {MADE_BY}",
    ]
    for name, described in describe_all([*backends.BUILT_IN]):
        if isinstance(described, str):
            lines += ["", f"## {name}", "", f"On this machine it is {described}."]
            continue
        rows = {}
        for op, dtypes, gradients in described.rows():
            rows.setdefault((dtypes, gradients), []).append(f"`{op}`")
        lines += ["", f"## {name} {described.version}", ""]
        lines += ["| ops | dtypes | backward |", "|---|---|---|"]
        lines += [f"| {', '.join(ops)} | {d} | {g or 'no'} |" for (d, g), ops in rows.items()]
        lines += ["", *(f"- {remark}" for remark in described.remarks())]
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    for name, page in {"faults": faults_page, "support": support_page}.items():
        if name in (sys.argv[1:] or [name]):
            (DOCS / f"{name}.md").write_text(page())
