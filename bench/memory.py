"""A process's memory in bytes, as Linux reports it."""

import re
import resource
from pathlib import Path


def private_bytes(process: int | str = "self") -> int:
    """Without the pages of files, such as the code that has been touched."""
    _, resident, shared, *_ = map(int, Path(f"/proc/{process}/statm").read_text().split())
    return (resident - shared) * resource.getpagesize()


def peak_bytes(process: int | str = "self") -> int:
    """The most that has been resident, or 0 if the process has ended."""
    found = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process}/status").read_text())
    return 1024 * int(found[1]) if found else 0


def reset_peak() -> int:
    """Lowers this process's peak to what is resident now, and returns that."""
    Path("/proc/self/clear_refs").write_text("5")
    return peak_bytes()
