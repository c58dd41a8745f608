"""Known faults: failures that are reported as `known` and do not fail the run."""

from collections.abc import Iterable, Iterator, Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Annotated, Any, NamedTuple

from packaging.specifiers import Specifier, SpecifierSet
from packaging.version import InvalidVersion, Version
from pydantic import Field, PlainValidator

from conformance.backends.base import Description
from conformance.files.predicate import Predicate
from conformance.files.reader import Place
from conformance.files.validation import Model, read_entries, validate, words
from conformance.layers.case import Case
from conformance.layers.data import ALL_KINDS, WRITTEN
from conformance.layers.dtypes import DTYPES
from conformance.layers.geometry import Geometry
from conformance.layers.ops import OPS
from conformance.layers.sums import GRADIENTS, OUTPUT, RESULTS
from conformance.verdicts.checking import ALL_GRADIENTS, Check
from conformance.verdicts.verdict import SYMPTOMS

SHIPPED = tuple(sorted((Path(__file__).parent.parent / "ledger").glob("*.yaml")))
_DATA = (*ALL_KINDS, WRITTEN)


def _patterns(given: Any) -> list[str]:
    listed = given if isinstance(given, list) else [given]
    if not all(isinstance(pattern, str) for pattern in listed):
        raise ValueError("needs a name, or a list of them")
    return listed


def _versions(given: Any) -> SpecifierSet:
    try:
        return SpecifierSet(str(given), prereleases=True)
    except ValueError:
        raise ValueError(f"{given!r} is not a range such as '>=2.9,<2.14'") from None


def _floors(versions: SpecifierSet) -> Iterator[Specifier]:
    return (one for one in versions if one.operator not in ("<", "<="))


class _Entry(Model):
    name: str = Field(min_length=1)
    backend: Annotated[list[str], PlainValidator(_patterns)]
    variation: Annotated[Sequence[str], PlainValidator(_patterns)] = ("*",)
    package: str = ""
    versions: Annotated[Any, PlainValidator(_versions)] = None
    op: Annotated[tuple[str, ...], *words("op", OPS)]
    dtype: Annotated[tuple[str, ...], *words("dtype", DTYPES)] = tuple(DTYPES)
    when: Annotated[Any, PlainValidator(Predicate)]
    result: Annotated[tuple[str, ...], *words("result", RESULTS)] = (OUTPUT,)
    data: Annotated[tuple[str, ...], *words("kind of data", _DATA)] = _DATA
    symptom: Annotated[tuple[str, ...], *words("symptom", SYMPTOMS)]
    message: str = ""
    reason: str = Field(min_length=1)
    link: str = ""
    script: str = ""
    cpu: str = ""
    case: str = ""
    same_as: str = ""
    mended: bool = False


class KnownFault(NamedTuple):
    entry: _Entry
    place: Place

    def names(self, backend: str) -> bool:
        names = backend, Path(backend).name
        return any(fnmatchcase(name, p) for name in names for p in self.entry.backend)

    def concerns(self, backend: str, description: Description) -> bool:
        if not self.names(backend):
            return False
        package = self.entry.package
        version = description.packages.get(package) if package else description.version
        try:
            return not self.entry.versions or Version(version or "") in self.entry.versions
        except InvalidVersion:
            return False

    def predicts(self, geometry: Geometry, description: Description) -> bool:
        if geometry.op not in self.entry.op or geometry.dtype not in self.entry.dtype:
            return False
        try:
            return bool(self.entry.when(geometry, description.onednn))
        except (ArithmeticError, LookupError, TypeError, ValueError) as error:
            raise self.place.error(f"`when` cannot be decided for {geometry}: {error}") from None

    def covers(self, results: Iterable[str], variation: str) -> bool:
        return any(result in self.entry.result for result in results) and any(
            fnmatchcase(variation, pattern) for pattern in self.entry.variation
        )

    def is_shown_by(self, case: Case) -> bool:
        """Whether that is the entry's smallest case, or one of its matrix."""
        return bool(case.name) and case.name.partition(",")[0] == self.entry.case

    @property
    def fatal(self) -> bool:
        return "crash" in self.entry.symptom or "timeout" in self.entry.symptom

    def is_about(self, check: Check) -> bool:
        results = GRADIENTS if check.result == ALL_GRADIENTS else (check.result,)
        return check.kind in self.entry.data and self.covers(results, check.variation)

    def fits(self, failure: Check) -> bool:
        symptom, message, _ = failure.verdict
        described = symptom in self.entry.symptom and self.entry.message in message
        return described and self.is_about(failure)

    def __str__(self) -> str:
        return f"{self.entry.name}: {self.entry.reason.strip()} {self.entry.link}".strip()


def load(paths: Iterable[Path], still_known: bool = False) -> list[KnownFault]:
    """`still_known` opens the upper end of each range, unless a release has mended the fault."""
    faults: dict[str, KnownFault] = {}
    for path in paths:
        for given, place in read_entries(path, "faults"):
            entry = validate(_Entry, given, place)
            if first := faults.get(entry.name):
                where = f"{first.place.path}:{first.place.line}"
                raise place.error(f"the name {entry.name!r} is repeated from {where}")
            if still_known and entry.versions and not entry.mended:
                entry.versions = _versions(",".join(map(str, _floors(entry.versions))))
            faults[entry.name] = KnownFault(entry, place)
    return list(faults.values())
