import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Self

from sprat._source import StrPath


class Step(NamedTuple):
    """One step of a run, with the model's nodes that it stands for."""

    operator: str
    nodes: list[str]
    shape: list[int]
    plain: bool
    seconds: float


@dataclass(frozen=True)
class Profile:
    """Where the time of one run went. Prints as a table."""

    steps: list[Step]
    input_seconds: float = 0
    """Checking and converting the inputs."""
    run_seconds: float = 0
    output_seconds: float = 0
    """Handing over the results."""

    @classmethod
    def parse(cls, report: str) -> Self:
        fields = json.loads(report)
        return cls([Step(**step) for step in fields.pop("steps")], **fields)

    @property
    def seconds(self) -> float:
        """Of all the steps."""
        return sum(step.seconds for step in self.steps)

    def save(self, path: StrPath) -> None:
        """Writes a Chrome trace, which Perfetto and chrome://tracing open."""
        Path(path).write_text(json.dumps({"traceEvents": self.events()}))

    def events(self) -> list[dict[str, Any]]:
        """The three phases and each step, as the events of a Chrome trace."""
        output_start = self.input_seconds + self.run_seconds
        events = [
            _event("input", "phase", 0, self.input_seconds),
            _event("run", "phase", self.input_seconds, self.run_seconds),
            _event("output", "phase", output_start, self.output_seconds),
        ]
        start = self.input_seconds
        for step in self.steps:
            name = ", ".join(step.nodes) or step.operator
            events.append(_event(name, "step", start, step.seconds) | {"args": step._asdict()})
            start += step.seconds
        return events

    def __str__(self) -> str:
        total = self.seconds
        lines = [f"{'ms':>9} {'share':>6}  {'operator':<28} {'shape':<22} nodes"]
        for step in self.steps:
            operator = step.operator + (" (plain)" if step.plain else "")
            lines.append(
                f"{step.seconds * 1e3:9.3f} {step.seconds / (total or 1):6.1%}  "
                f"{operator:<28} {step.shape!s:<22} {', '.join(step.nodes)}"
            )
        lines.append(
            f"{total * 1e3:9.3f} in all; input {self.input_seconds * 1e3:.3f}, "
            f"run {self.run_seconds * 1e3:.3f}, output {self.output_seconds * 1e3:.3f}"
        )
        return "\n".join(lines)


def _event(name: str, category: str, start: float, seconds: float) -> dict[str, Any]:
    times = {"ts": start * 1e6, "dur": seconds * 1e6}
    return {"name": name, "cat": category, "ph": "X", "pid": 0, "tid": 0, **times}
