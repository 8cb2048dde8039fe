"""Times Sprat beside ONNX Runtime and OpenVINO, and prints Markdown tables."""

import argparse
from pathlib import Path

from bench.cases import CASES
from bench.measure import measure
from bench.report import print_results, print_setting
from bench.timing import Effort


def main() -> None:
    parser = argparse.ArgumentParser("python -m bench", description=__doc__)
    parser.add_argument("words", nargs="*", help="run the cases whose name or family holds one")
    parser.add_argument("--threads", type=int, nargs="+", default=[1, 2])
    parser.add_argument("--quick", action="store_true", help="fewer and shorter rounds")
    parser.add_argument("--chart", type=Path, help="an image file to draw the last threads in")
    arguments = parser.parse_args()

    words = arguments.words or [""]
    cases = [case for case in CASES if any(w in case.name or w in case.family for w in words)]
    if not cases:
        parser.error(f"the cases are {', '.join(case.name for case in CASES)}")
    effort = Effort(rounds=3, seconds=0.05) if arguments.quick else Effort(9, 0.06, most_seconds=3)

    print_setting(arguments.threads)
    ratios = print_results(
        result for case in cases for result in measure(case, arguments.threads, effort)
    )
    if arguments.chart:
        from bench.chart import draw

        draw(ratios[arguments.threads[-1]], arguments.threads[-1], arguments.chart)


if __name__ == "__main__":
    main()
