from dataclasses import dataclass
from typing import NamedTuple


class Step(NamedTuple):
    """One step of a run, with the model's nodes that it stands for."""

    operator: str
    nodes: list[str]
    shape: list[int]
    plain: bool
    seconds: float


@dataclass(frozen=True)
class Profile:
    """The time of each step of one run. Prints as a table."""

    steps: list[Step]

    @property
    def seconds(self) -> float:
        return sum(step.seconds for step in self.steps)

    def __str__(self) -> str:
        total = self.seconds
        lines = [f"{'ms':>9} {'share':>6}  {'operator':<28} {'shape':<22} nodes"]
        for step in self.steps:
            operator = step.operator + (" (plain)" if step.plain else "")
            lines.append(
                f"{step.seconds * 1e3:9.3f} {step.seconds / (total or 1):6.1%}  "
                f"{operator:<28} {step.shape!s:<22} {', '.join(step.nodes)}"
            )
        return "\n".join([*lines, f"{total * 1e3:9.3f} in all"])
