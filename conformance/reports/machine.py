"""The processor, on which a framework's choice of kernels depends."""

import platform
import re
from pathlib import Path

_EXTENSIONS = ("avx2", "avx512f", "avx512_bf16", "avx512_fp16", "amx_tile", "asimd", "sve", "bf16")


def _field(name: str) -> str:
    info = Path("/proc/cpuinfo")
    found = re.search(rf"(?:{name})\s*: (.*)", info.read_text()) if info.exists() else None
    return found[1] if found else ""


def cpu() -> str:
    return f"{_field('model name') or platform.processor()} ({platform.machine()})".strip()


def instruction_sets() -> list[str]:
    flags = _field("flags|Features").split()
    return [name for name in _EXTENSIONS if name in flags]
