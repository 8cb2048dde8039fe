"""ONNX Runtime's options. Those that only tune its own workings are kept, and have no effect."""

from dataclasses import dataclass, field
from enum import IntEnum

import sprat
from sprat import _native
from sprat._source import StrPath


class GraphOptimizationLevel(IntEnum):
    ORT_DISABLE_ALL = 0
    ORT_ENABLE_BASIC = 1
    ORT_ENABLE_EXTENDED = 2
    ORT_ENABLE_LAYOUT = 3
    ORT_ENABLE_ALL = 99


class ExecutionMode(IntEnum):
    ORT_SEQUENTIAL = 0
    ORT_PARALLEL = 1


class ExecutionOrder(IntEnum):
    DEFAULT = 0
    PRIORITY_BASED = 1
    MEMORY_EFFICIENT = 2


def _entry(entries: dict[str, str], key: str) -> str:
    if key not in entries:
        raise RuntimeError(f'there is no configuration entry "{key}"')
    return entries[key]


@dataclass(slots=True, eq=False)
class SessionOptions:
    intra_op_num_threads: int = 0
    """Sprat's `threads`; zero for the CPUs that this process may use."""
    enable_profiling: bool = False
    profile_file_prefix: str = "onnxruntime_profile_"
    optimized_model_filepath: str = ""

    inter_op_num_threads: int = 0
    graph_optimization_level: GraphOptimizationLevel = GraphOptimizationLevel.ORT_ENABLE_ALL
    execution_mode: ExecutionMode = ExecutionMode.ORT_SEQUENTIAL
    execution_order: ExecutionOrder = ExecutionOrder.DEFAULT
    enable_cpu_mem_arena: bool = True
    enable_mem_pattern: bool = True
    enable_mem_reuse: bool = True
    use_deterministic_compute: bool = False
    use_per_session_threads: bool = True
    log_severity_level: int = -1
    log_verbosity_level: int = 0
    logid: str = ""

    _entries: dict[str, str] = field(default_factory=dict, repr=False)
    _symbol_sizes: dict[str, int] = field(default_factory=dict, repr=False)

    def add_session_config_entry(self, key: str, value: str) -> None:
        self._entries[key] = value

    def get_session_config_entry(self, key: str) -> str:
        return _entry(self._entries, key)

    def add_free_dimension_override_by_name(self, name: str, size: int) -> None:
        """Fixes the size of every input axis that has this symbol."""
        self._symbol_sizes[name] = size

    def register_custom_ops_library(self, path: StrPath) -> None:
        """Takes `sprat.extensions.get_library_path()`, or a library of operators for Sprat."""
        if str(path) != sprat.library_path():
            sprat.load_operators(path)


@dataclass(slots=True, eq=False)
class RunOptions:
    log_severity_level: int = -1
    log_verbosity_level: int = 0
    logid: str = ""
    only_execute_path_to_fetches: bool = False

    _entries: dict[str, str] = field(default_factory=dict, repr=False)
    _stop: _native.StopFlag = field(default_factory=_native.StopFlag, repr=False)

    @property
    def terminate(self) -> bool:
        """While True, stops every run that has these options, on any thread."""
        return self._stop.is_set

    @terminate.setter
    def terminate(self, value: bool) -> None:
        self._stop.is_set = bool(value)

    def add_run_config_entry(self, key: str, value: str) -> None:
        self._entries[key] = value

    def get_run_config_entry(self, key: str) -> str:
        return _entry(self._entries, key)
