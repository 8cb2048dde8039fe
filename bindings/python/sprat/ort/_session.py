import json
import os
import threading
import time
import warnings
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import sprat
from sprat._source import ModelSource
from sprat.ort import _providers
from sprat.ort._binding import IOBinding, run
from sprat.ort._options import RunOptions, SessionOptions
from sprat.ort._providers import CPU, ProviderOptions, Providers
from sprat.ort._values import ModelMetadata, NodeArg, OrtValue

_EXTERNAL_DATA = "session.model_external_initializers_file_folder_path"


class InferenceSession:
    """A model ready to run. `model` is the `sprat.Model` behind it."""

    def __init__(
        self,
        path_or_bytes: ModelSource,
        sess_options: SessionOptions | None = None,
        providers: Providers = None,
        provider_options: ProviderOptions = None,
        **ignored: Any,
    ) -> None:
        self._source = path_or_bytes
        self._options = sess_options or SessionOptions()
        self._is_profiling = self._options.enable_profiling
        self._profiled_feed: dict[str, Any] | None = None
        if self._options.optimized_model_filepath:
            warnings.warn("Sprat writes nothing to optimized_model_filepath", stacklevel=2)
        self.set_providers(providers, provider_options)

    def set_providers(
        self, providers: Providers = None, provider_options: ProviderOptions = None
    ) -> None:
        """Loads the model on the first provider that can be used, and warns of those before it."""
        common = self._load_options()
        for name, settings in _providers.in_order(providers, provider_options).items():
            try:
                options = common | _providers.load_options(name, settings)
                self.model = sprat.load(self._source, **options)
            except sprat.DeviceError as error:
                if name == CPU:
                    raise
                warnings.warn(f"{name} is passed over: {error}", stacklevel=3)
            else:
                self._providers: dict[str, dict[str, str]] = {name: settings, CPU: {}}
                self._output_names = [spec.name for spec in self.model.outputs]
                return

    def _load_options(self) -> dict[str, Any]:
        folder = self._options._entries.get(_EXTERNAL_DATA)
        options = {"threads": self._options.intra_op_num_threads or None, "external_data": folder}
        sizes = self._options._symbol_sizes
        if not sizes:
            return options
        shapes = {
            spec.name: [sizes.get(axis) if isinstance(axis, str) else None for axis in spec.shape]
            for spec in sprat.inspect(self._source, external_data=folder).inputs
            if spec.shape
        }
        return {**options, "shapes": shapes}

    def run(
        self,
        output_names: Sequence[str] | None,
        input_feed: Mapping[str, Any],
        run_options: RunOptions | None = None,
    ) -> list[Any]:
        feed = {name: x.value if type(x) is OrtValue else x for name, x in input_feed.items()}
        if self._is_profiling:
            self._profiled_feed = feed
        return run(self.model, feed, output_names or self._output_names, None, run_options)

    def run_with_ort_values(
        self,
        output_names: Sequence[str] | None,
        input_dict_ort_values: Mapping[str, OrtValue],
        run_options: RunOptions | None = None,
    ) -> list[OrtValue]:
        return list(map(OrtValue, self.run(output_names, input_dict_ort_values, run_options)))

    def run_async(
        self,
        output_names: Sequence[str] | None,
        input_feed: Mapping[str, Any],
        callback: Callable[[list[Any], Any, str], object],
        user_data: Any,
        run_options: RunOptions | None = None,
    ) -> None:
        """Runs on another thread, which then calls `callback(results, user_data, error)`."""
        feed = dict(input_feed)

        def work() -> None:
            try:
                results, error = self.run(output_names, feed, run_options), ""
            except Exception as cause:
                results, error = [], str(cause) or repr(cause)
            callback(results, user_data, error)

        threading.Thread(target=work).start()

    def io_binding(self) -> IOBinding:
        return IOBinding(self)

    def run_with_iobinding(
        self, iobinding: IOBinding, run_options: RunOptions | None = None
    ) -> None:
        if self._is_profiling:
            self._profiled_feed = dict(iobinding._inputs)
        iobinding._run(self.model, run_options)

    def end_profiling(self) -> str:
        """Writes a Chrome trace of one run on the last inputs, and returns its path."""
        if not self._is_profiling:
            return ""
        self._is_profiling = False
        feed, self._profiled_feed = self._profiled_feed, None
        moment = time.strftime("%Y-%m-%d_%H-%M-%S")
        path = f"{self._options.profile_file_prefix}_{moment}_{os.urandom(3).hex()}.json"
        events = [] if feed is None else self.model.profile(feed).events()
        Path(path).write_text(json.dumps(events))
        return path

    def get_inputs(self) -> list[NodeArg]:
        return [NodeArg.of(spec) for spec in self.model.inputs]

    def get_outputs(self) -> list[NodeArg]:
        return [NodeArg.of(spec) for spec in self.model.outputs]

    def get_overridable_initializers(self) -> list[NodeArg]:
        """None, since Sprat takes every weight as a constant."""
        return []

    def get_modelmeta(self) -> ModelMetadata:
        return ModelMetadata.of(self.model)

    def get_providers(self) -> list[str]:
        return list(self._providers)

    def get_provider_options(self) -> dict[str, dict[str, str]]:
        return {name: dict(settings) for name, settings in self._providers.items()}

    def get_session_options(self) -> SessionOptions:
        return self._options

    def disable_fallback(self) -> None:
        """Does nothing, since a loaded model stays on its device."""

    def enable_fallback(self) -> None:
        """Does nothing, since a loaded model stays on its device."""
