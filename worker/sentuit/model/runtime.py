"""The adapter to ONNX Runtime: picks the device, and feeds it in the shapes that it likes."""

import logging
import os
import re
import sys
from collections.abc import Iterator
from contextlib import redirect_stdout
from functools import cached_property
from itertools import groupby, product
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sentuit.errors import SentuitError
from sentuit.model.bundle import GRAPH, HALF_GRAPH, INT8_GRAPH, Bundle
from sentuit.model.windows import Integers, Windows
from sentuit.results import POLARITIES
from sentuit.settings import ModelSettings

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # read once, at import
import onnxruntime as ort

log = logging.getLogger(__name__)

CPU, CUDA = "CPUExecutionProvider", "CUDAExecutionProvider"

_ERRORS = 3
_NO_SPANS = np.empty((0, len(POLARITIES) + 1), np.float32)
_CUDA_OPTIONS = {
    # TF32 would make a tweet's scores depend on the shape of its batch.
    "use_tf32": 0,
    # Memory-efficient attention (2), or else plain (16). Flash attention is slower on tweets.
    "sdpa_kernel": 2 | 16,
    # By default it takes twice as much memory each time, which other processes may need.
    "arena_extend_strategy": "kSameAsRequested",
}
_CAUSE = re.compile(r"CU[A-Z]+ failure [^;]+|Invalid device ID: \d+|Failed to allocate memory")


class Probabilities(NamedTuple):
    tones: NDArray[np.float32]
    """For each row, four columns: the polarities."""
    spans: NDArray[np.float32]
    """For each span, five columns: the four polarities, and then "no name"."""


class Runtime:
    device = "cpu"
    session: ort.InferenceSession

    def run(self, windows: Windows, variants: Integers) -> Probabilities:
        order = np.argsort(-windows.lengths, kind="stable")
        longest_first, span_order = windows.take(order)
        tones = np.empty((len(order), len(POLARITIES)), np.float32)
        spans = np.empty((len(span_order), len(POLARITIES) + 1), np.float32)
        parts = list(self._run_in_groups(longest_first, variants[order]))
        tones[order] = np.concatenate([tones[:0], *(part.tones for part in parts)])
        spans[span_order] = np.concatenate([spans[:0], *(part.spans for part in parts)])
        return Probabilities(tones, spans)

    def _run_in_groups(self, windows: Windows, variants: Integers) -> Iterator[Probabilities]:
        raise NotImplementedError

    def _run(self, ids: Integers, variants: Integers, spans: Integers) -> Probabilities:
        inputs = {"ids": ids, "variant": variants}
        if not self._reads_spans:
            return Probabilities(self.session.run(None, inputs)[0], _NO_SPANS)
        # Some operators refuse an empty input.
        inputs["spans"] = spans if len(spans) else np.zeros((1, 3), np.int64)
        tones, judged = self.session.run(None, inputs)
        return Probabilities(tones, judged[: len(spans)])

    @cached_property
    def _reads_spans(self) -> bool:
        return any(given.name == "spans" for given in self.session.get_inputs())


def open_runtime(bundle: Bundle, settings: ModelSettings) -> Runtime:
    threads = settings.threads or usable_cores()
    reason, exact = "it was asked for", settings.precision == "float32"
    if settings.device != "cpu":
        graph, gpu = bundle.graph(GRAPH if exact else HALF_GRAPH), settings.device.partition(":")[2]
        try:
            runtime = CudaRuntime(graph, _options(threads), bundle.manifest.window, int(gpu or 0))
        except SentuitError as error:
            if settings.device != "auto":
                raise
            reason = str(error)
        else:
            log.info("inference runs on %s: the CUDA provider is in use", runtime.device)
            return runtime
    log.info("inference runs on cpu with %d threads: %s", threads, reason)
    return CpuRuntime(bundle.graph(GRAPH if exact else INT8_GRAPH), _options(threads))


def _options(threads: int) -> ort.SessionOptions:
    options = ort.SessionOptions()
    options.intra_op_num_threads = threads
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    options.log_severity_level = _ERRORS
    return options


def usable_cores(cgroup: Path = Path("/sys/fs/cgroup")) -> int:
    """ONNX Runtime counts the host's cores; a container may use far fewer."""
    affinity = getattr(os, "sched_getaffinity", None)
    cores = len(affinity(0)) if affinity else os.cpu_count() or 1
    for files in (["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"]):
        if (cgroup / files[0]).exists():
            quota, period = " ".join((cgroup / name).read_text() for name in files).split()
            if quota.isdigit():
                return max(1, min(cores, int(quota) // int(period)))
    return cores


class CpuRuntime(Runtime):
    """Runs rows of one length together, few enough at once to stay in the processor's cache.

    Nothing is padded, which an int8 graph relies on to give a row the same scores in any batch.
    """

    TOKENS_PER_RUN = 1024

    def __init__(self, graph: Path, options: ort.SessionOptions) -> None:
        # On a CPU the fused operator is several times slower than the two that it replaces.
        slow = ["SkipLayerNormFusion"]
        self.session = ort.InferenceSession(graph, options, [CPU], disabled_optimizers=slow)
        self._tokens_per_run = self.TOKENS_PER_RUN * options.intra_op_num_threads

    def _run_in_groups(self, windows: Windows, variants: Integers) -> Iterator[Probabilities]:
        first = 0
        for length, alike in groupby(windows.lengths.tolist()):
            size, stop = max(1, self._tokens_per_run // length), first + len(list(alike))
            while first < stop:
                rows = slice(first, min(first + size, stop))
                ids, spans = windows.between(rows)
                yield self._run(ids.reshape(-1, length), variants[rows], spans)
                first = rows.stop


class CudaRuntime(Runtime):
    """Pads to a few fixed shapes, each warmed up, because CUDA plans anew for every shape.

    A shape is one of three lengths, with as many rows as fill one of three budgets of tokens.
    """

    def __init__(self, graph: Path, options: ort.SessionOptions, window: int, gpu: int) -> None:
        self.device = f"cuda:{gpu}"
        self.budgets = [384, 3072, 24_576]
        self._lengths = sorted({min(length, window) for length in (24, 48, window)})
        advice = "check the GPU's number, its free memory, its driver and the CUDA libraries"
        if CUDA not in ort.get_available_providers():
            raise SentuitError(
                "this ONNX Runtime has no CUDA provider (for a GPU, replace onnxruntime with "
                "onnxruntime-gpu)"
            )
        try:
            self.session = _cuda_session(graph, options, gpu)
            for budget, length in product(list(self.budgets), self._lengths):
                size = _rows_in(budget, length)
                self.run(Windows.of([[0] * length] * size), np.zeros(size, np.int64))
        except Exception as error:
            message = f"CUDA did not start on GPU {gpu} ({_cause(error)}): {advice}"
            raise SentuitError(message) from error

    def _run_in_groups(self, windows: Windows, variants: Integers) -> Iterator[Probabilities]:
        first = 0
        while first < len(windows):
            length = next(length for length in self._lengths if length >= windows.lengths[first])
            rows = slice(first, min(first + _rows_in(self.budgets[-1], length), len(windows)))
            ids, spans = windows.between(rows)
            try:
                yield self._run_padded(
                    Windows(ids, windows.lengths[rows], spans), variants[rows], length
                )
            except Exception as error:  # ONNX Runtime's errors share no narrower base
                self._shrink_after(error)
            else:
                first = rows.stop

    def _run_padded(self, windows: Windows, variants: Integers, length: int) -> Probabilities:
        sizes = (_rows_in(budget, length) for budget in self.budgets)
        filler = (0, next(size for size in sizes if size >= len(windows)) - len(windows))
        filled = Windows(
            np.pad(windows.ids, filler), np.pad(windows.lengths, filler, constant_values=1)
        )
        tones, spans = self._run(filled.padded(length), np.pad(variants, filler), windows.spans)
        return Probabilities(tones[: len(windows)], spans)

    def _shrink_after(self, error: Exception) -> None:
        signs = ("out of memory", "failed to allocate", "alloc_failed", "allocation failed")
        if not any(sign in str(error).lower() for sign in signs):
            raise error
        largest = self.budgets[-1] // 2
        if largest < self._lengths[-1]:
            raise SentuitError(f"{self.device} has no memory for even one tweet") from error
        self.budgets = [budget for budget in self.budgets if budget < largest] + [largest]
        log.warning("%s ran out of memory: a batch now holds %d tokens", self.device, largest)


def _rows_in(budget: int, length: int) -> int:
    return max(1, budget // length)


def _cuda_session(graph: Path, options: ort.SessionOptions, gpu: int) -> ort.InferenceSession:
    # ONNX Runtime prints its complaints, and standard output may be carrying results.
    with redirect_stdout(sys.stderr):
        ort.preload_dlls()
    # Only errors: every session would warn of a missing plugin, which this wheel does not need.
    ort.set_default_logger_severity(_ERRORS)
    # Otherwise each shape would reserve a block of memory of its own.
    options.enable_mem_pattern = False
    provider = CUDA, {"device_id": gpu} | _CUDA_OPTIONS
    session = ort.InferenceSession(graph, options, [provider, CPU], enable_fallback=False)
    # Asking for CUDA without its libraries only prints a warning.
    if CUDA not in session.get_providers():
        raise SentuitError("its provider did not load")
    return session


def _cause(error: Exception) -> str:
    """What went wrong, without the C++ signatures and paths that ONNX Runtime puts around it."""
    cause = _CAUSE.search(str(error))
    return cause[0].strip() if cause else str(error).partition("\n")[0]
