"""ONNX Runtime's execution providers, as Sprat's devices."""

import functools
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

import sprat

CPU = "CPUExecutionProvider"
_DEVICES = {
    "TensorrtExecutionProvider": "tensorrt",
    "CUDAExecutionProvider": "cuda",
    "CoreMLExecutionProvider": "coreml",
    CPU: "cpu",
}

Providers: TypeAlias = Sequence[str | tuple[str, Mapping[str, Any]]] | None
ProviderOptions: TypeAlias = Sequence[Mapping[str, Any]] | None


def get_all_providers() -> list[str]:
    return list(_DEVICES)


@functools.cache
def _is_usable(kind: str) -> bool:
    # Asking after TensorRT opens ONNX Runtime's library, which is of no use without a GPU.
    if kind == "tensorrt" and not _is_usable("cuda"):
        return False
    return any(device.available for device in sprat.devices(kind))


def get_available_providers() -> list[str]:
    return [provider for provider, kind in _DEVICES.items() if _is_usable(kind)]


def get_device() -> str:
    return "GPU" if _is_usable("cuda") else "CPU"


def in_order(providers: Providers, options: ProviderOptions) -> dict[str, dict[str, str]]:
    """Each provider that Sprat has, with its options. The CPU is always among them."""
    entries: Sequence[Any] = providers or []
    if isinstance(entries, str):
        raise sprat.UsageError(f'providers must be a list, such as ["{entries}"]')
    if options is not None:
        if len(options) != len(entries):
            raise sprat.UsageError("providers and provider_options must have the same length")
        entries = list(zip(entries, options, strict=True))
    chosen: dict[str, dict[str, str]] = {}
    for entry in [*entries, CPU]:
        name, settings = (entry, {}) if isinstance(entry, str) else entry
        if name in _DEVICES:
            chosen.setdefault(name, {key: str(value) for key, value in settings.items()})
        else:
            warnings.warn(f"{name} is passed over: Sprat has no such device", stacklevel=4)
    return chosen


def load_options(provider: str, settings: dict[str, str]) -> dict[str, Any]:
    """The keywords of `sprat.load` that a provider's options stand for."""
    kind = _DEVICES[provider]
    if kind == "cpu":
        return {}
    options: dict[str, Any] = {"device": f"{kind}:{settings.get('device_id', 0)}"}
    for precision in ("fp16", "int8"):
        if settings.get(f"trt_{precision}_enable", "").lower() in ("1", "true"):
            options["precision"] = precision
    if folder := settings.get("trt_engine_cache_path") or settings.get("ModelCacheDirectory"):
        options["cache"] = folder
    if table := settings.get("trt_int8_calibration_table_name"):
        options["calibration"] = Path(folder or "", table)
    ends = [
        _parse_shapes(settings.get(f"trt_profile_{end}_shapes")) for end in ("min", "opt", "max")
    ]
    if any(ends):
        if len({frozenset((name, len(shape)) for name, shape in end.items()) for end in ends}) > 1:
            raise sprat.UsageError(
                "the min, opt and max shapes must have the same inputs and ranks"
            )
        options["shapes"] = {
            name: list(zip(*(end[name] for end in ends), strict=True)) for name in ends[0]
        }
    return options


def _parse_shapes(text: str | None) -> dict[str, list[int]]:
    """Reads "a:1x3x640x640,b:1x4"."""
    entries = (entry.rpartition(":") for entry in text.split(",")) if text else ()
    return {name: [int(size) for size in sizes.split("x")] for name, _, sizes in entries}
