"""Runs libFuzzer on each target, from seeds that the tests make, and lists what it finds."""

import argparse
import os
import re
import resource
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

HERE = Path(__file__).parent
TESTS = HERE.parent / "python"

# Each target's reader in targets.cpp.
READERS = {
    **dict.fromkeys(["graphs", "tokenizers"], "sketch"),
    **dict.fromkeys(["onnx", "xgboost_json", "xgboost_ubjson", "lightgbm"], "model"),
    **dict.fromkeys(["catboost_cbm", "catboost_json", "treelite", "library"], "model"),
    **dict.fromkeys(["tvm_json", "tvm_params", "tvm_meta"], "tvm_part"),
    **dict.fromkeys(["npy", "json", "csv"], "input_file"),
    "image": "image",
    "relax": "relax",
    "archive": "archive",
}

# The tests whose models become seeds.
RECORDED = (
    "onnx_node_cases onnx_control_flow onnx_files onnx_functions onnx_ml onnx_trees onnx_values "
    "operators operators_edges tensor_operators_edges microsoft_operators "
    "extension_operators data_sizes narrow_types quantisation rewrites lone_steps long_rows "
    "padding tuned_steps tuned_tensor_steps random_blocks random_graphs"
)


def make_seeds(seeds):
    files = [HERE / "seeds.py", *(TESTS / f"test_{name}.py" for name in RECORDED.split())]
    path = [HERE, TESTS, TESTS / "compiled", HERE.parents[1], os.environ["PYTHONPATH"]]
    settings = {"FUZZ_SEEDS": str(seeds), "PYTHONPATH": os.pathsep.join(map(str, path))}
    command = [sys.executable, "-m", "pytest", "-q", "-p", "record", *files]
    subprocess.run(command, env=os.environ | settings, check=True)
    (seeds / "complete").touch()


def run_fuzzer(arguments, target, *words):
    """Returns what it prints."""
    with tempfile.TemporaryDirectory() as scratch:
        settings = {
            "FUZZ_READER": READERS[target],
            "FUZZ_FIXTURES": str(arguments.folder / "seeds" / "fixtures"),
            "UBSAN_OPTIONS": "halt_on_error=1:print_stacktrace=1",
            "ASAN_OPTIONS": "handle_abort=1:quarantine_size_mb=16:malloc_context_size=8",
        }
        # The targets keep their own time, on the CPU's clock. With this many counters, the
        # entropic schedule would take four fifths of it.
        limits = ["-timeout=0", "-report_slow_units=9999", "-entropic=0", "-malloc_limit_mb=512"]
        done = subprocess.run(
            [arguments.fuzzer, *limits, *words],
            env=settings | os.environ | {"TMPDIR": scratch},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        )
    return done.stdout.decode(errors="replace")


def cpu_seconds():
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def fuzz(arguments, target):
    """Goes on after a finding, until the fuzzer has had its time on a CPU."""
    corpus, findings = (arguments.folder / kind / target for kind in ("corpus", "findings"))
    for folder in (corpus, findings):
        folder.mkdir(parents=True, exist_ok=True)
    start, inputs, edges = cpu_seconds(), 0, 0
    while (left := arguments.seconds - (cpu_seconds() - start)) >= 1:
        log = run_fuzzer(
            arguments,
            target,
            *(f"-max_total_time={left:.0f}", "-max_len=24000", "-len_control=100"),
            *("-fork=1", "-ignore_crashes=1", "-print_funcs=0"),
            *(f"-artifact_prefix={findings}/", corpus, arguments.folder / "seeds" / target),
        )
        totals = re.findall(r"^#(\d+): cov: (\d+)", log, re.MULTILINE)
        if not totals:
            sys.exit(f"{log[-4000:]}\n{target}: the fuzzer did not start")
        inputs, edges = inputs + int(totals[-1][0]), int(totals[-1][1])
    seconds = cpu_seconds() - start
    print(f"{target}: {inputs:,} inputs in {seconds:.0f} s reach {edges:,} edges", flush=True)


def cause_of(log):
    summary = re.search(r"SUMMARY: .*", log)
    place = re.search(r"/((src|cli)/\S+\.(cpp|h):\d+)", log)
    return summary and f"{summary[0][9:100]} at {place[1] if place else '?'}"


def triage(arguments, target):
    """Prints the findings that still fail, by cause. Returns whether there are any."""
    causes = defaultdict(list)
    for finding in sorted((arguments.folder / "findings" / target).glob("*")):
        if cause := cause_of(run_fuzzer(arguments, target, finding)):
            causes[cause].append(finding)
    for cause, findings in causes.items():
        print(f"{target}: {cause}\n  {findings[0]}, of {len(findings)}", flush=True)
    return bool(causes)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("fuzzer", type=Path, help="the program")
    parser.add_argument("folder", type=Path, help="for seeds, corpora and findings")
    parser.add_argument("targets", nargs="*", metavar="TARGET", help=f"of {', '.join(READERS)}")
    parser.add_argument("--seconds", type=float, default=600, help="for each; 0 only replays")
    arguments = parser.parse_intermixed_args()
    arguments.folder = arguments.folder.absolute()
    if unknown := set(arguments.targets) - set(READERS):
        parser.error(f"there is no target {unknown.pop()}")
    if not (arguments.folder / "seeds" / "complete").exists():
        make_seeds(arguments.folder / "seeds")
    has_failed = False
    for target in arguments.targets or READERS:
        if arguments.seconds > 0:
            fuzz(arguments, target)
        has_failed |= triage(arguments, target)
    return int(has_failed)


if __name__ == "__main__":
    sys.exit(main())
