"""Markdown tables that also read well in a terminal."""


class Table:
    """Prints each row as it comes. The first column is text and the rest are numbers."""

    def __init__(self, *titles: str, first_width: int = 24) -> None:
        self._widths = [first_width, *(max(len(title), 9) for title in titles[1:])]
        print()
        self.add(*titles)
        self.add("-" * self._widths[0], *("-" * (width - 1) + ":" for width in self._widths[1:]))

    def add(self, label: str, *cells: object) -> None:
        padded = (f"{cell:>{width}}" for cell, width in zip(cells, self._widths[1:], strict=True))
        print(f"| {label:<{self._widths[0]}} | {' | '.join(padded)} |", flush=True)


def duration(seconds: float) -> str:
    return f"{seconds * 1e6:.1f} µs" if seconds < 1e-3 else f"{seconds * 1e3:.2f} ms"
