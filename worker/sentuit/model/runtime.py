"""The adapter to ONNX Runtime: picks the device, and feeds it in the shapes that it likes."""

import logging
import os
import re
import sys
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import redirect_stdout
from itertools import chain, product
from pathlib import Path
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from sentuit.errors import SentuitError
from sentuit.model.bundle import GRAPH, HALF_GRAPH, INT8_GRAPH, Bundle
from sentuit.polarity import POLARITIES
from sentuit.settings import ModelSettings

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # read once, at import
import onnxruntime as ort

log = logging.getLogger(__name__)

PADDING = -1
CPU, CUDA = "CPUExecutionProvider", "CUDAExecutionProvider"
Rows = Sequence[Sequence[int]]

_ERRORS = 3
_CUDA_OPTIONS = {
    # TF32 would make a tweet's scores depend on the shape of its batch.
    "use_tf32": 0,
    # Memory-efficient attention (2), or else plain (16). Flash attention is slower on tweets.
    "sdpa_kernel": 2 | 16,
    # By default it takes twice as much memory each time, which other processes may need.
    "arena_extend_strategy": "kSameAsRequested",
}
_CAUSE = re.compile(r"CU[A-Z]+ failure [^;]+|Invalid device ID: \d+|Failed to allocate memory")


class Runtime(Protocol):
    device: str

    def run(self, rows: Rows, variants: NDArray[np.int64]) -> NDArray[np.float32]:
        """Class probabilities for each row of ids, in the rows' order."""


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


class CpuRuntime:
    """Runs rows of one length together, few enough at once to stay in the processor's cache.

    Nothing is padded, which an int8 graph relies on to give a row the same scores in any batch.
    """

    device = "cpu"
    TOKENS_PER_RUN = 512

    def __init__(self, graph: Path, options: ort.SessionOptions) -> None:
        # On a CPU the fused operator is several times slower than the two that it replaces.
        slow = ["SkipLayerNormFusion"]
        self.session = ort.InferenceSession(graph, options, [CPU], disabled_optimizers=slow)
        self._tokens_per_run = self.TOKENS_PER_RUN * options.intra_op_num_threads

    def run(self, rows: Rows, variants: NDArray[np.int64]) -> NDArray[np.float32]:
        scores = np.empty((len(rows), len(POLARITIES)), np.float32)
        for group in self._groups(rows):
            ids = np.array([rows[row] for row in group], np.int64)
            scores[group] = self.session.run(None, {"ids": ids, "variant": variants[group]})[0]
        return scores

    def _groups(self, rows: Rows) -> Iterator[list[int]]:
        by_length: defaultdict[int, list[int]] = defaultdict(list)
        for place, row in enumerate(rows):
            by_length[len(row)].append(place)
        for length, places in by_length.items():
            size = max(1, self._tokens_per_run // length)
            yield from (places[start : start + size] for start in range(0, len(places), size))


class CudaRuntime:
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
                self.run([[0] * length] * size, np.zeros(size, np.int64))
        except Exception as error:
            message = f"CUDA did not start on GPU {gpu} ({_cause(error)}): {advice}"
            raise SentuitError(message) from error

    def run(self, rows: Rows, variants: NDArray[np.int64]) -> NDArray[np.float32]:
        scores = np.empty((len(rows), len(POLARITIES)), np.float32)
        waiting = np.argsort([-len(row) for row in rows], kind="stable")
        while len(waiting):
            length = next(length for length in self._lengths if length >= len(rows[waiting[0]]))
            group = waiting[: _rows_in(self.budgets[-1], length)]
            try:
                scores[group] = self._run_padded([rows[n] for n in group], variants[group], length)
            except Exception as error:  # ONNX Runtime's errors share no narrower base
                self._shrink_after(error)
            else:
                waiting = waiting[len(group) :]
        return scores

    def _run_padded(
        self, rows: Rows, variants: NDArray[np.int64], length: int
    ) -> NDArray[np.float32]:
        sizes = (_rows_in(budget, length) for budget in self.budgets)
        filler = next(size for size in sizes if size >= len(rows)) - len(rows)
        binding = self.session.io_binding()
        # The binding borrows these arrays, so they must outlive the run.
        ids, variants = padded([*rows, *[[0]] * filler], length), np.pad(variants, (0, filler))
        binding.bind_cpu_input("ids", ids)
        binding.bind_cpu_input("variant", variants)
        binding.bind_output("scores")
        self.session.run_with_iobinding(binding)
        return np.asarray(binding.copy_outputs_to_cpu()[0][: len(rows)])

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


def padded(rows: Rows, length: int | None = None) -> NDArray[np.int64]:
    lengths = np.fromiter(map(len, rows), np.int64)
    filled = np.arange(length or lengths.max(initial=0)) < lengths[:, None]
    ids = np.full(filled.shape, PADDING, np.int64)
    ids[filled] = np.fromiter(chain.from_iterable(rows), np.int64)
    return ids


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
