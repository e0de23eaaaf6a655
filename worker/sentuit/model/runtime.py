"""The adapter to ONNX Runtime: picks the device, and feeds it in the shapes that it likes."""

import logging
import os
from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from sentuit.errors import SentuitError
from sentuit.polarity import POLARITIES

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # read once, at import
import onnxruntime as ort

log = logging.getLogger(__name__)

PADDING = -1
CPU, CUDA = "CPUExecutionProvider", "CUDAExecutionProvider"
Rows = Sequence[Sequence[int]]


class Runtime(Protocol):
    device: str

    def run(self, rows: Rows, variants: NDArray[np.int64]) -> NDArray[np.float32]:
        """Class probabilities for each row of ids, in the rows' order."""


def open_runtime(graph: Path, window: int, device: str, threads: int | None) -> Runtime:
    options = ort.SessionOptions()
    options.intra_op_num_threads = threads or usable_cores()
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    options.log_severity_level = 3
    reason = "it was asked for"
    if device != "cpu":
        try:
            runtime = CudaRuntime(graph, options, window, int(device.partition(":")[2] or 0))
        except SentuitError as error:
            if device != "auto":
                raise
            reason = str(error)
        else:
            log.info("inference runs on %s: the CUDA provider is in use", runtime.device)
            return runtime
    log.info("inference runs on cpu with %d threads: %s", options.intra_op_num_threads, reason)
    return CpuRuntime(graph, options)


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
    """Runs rows of like length together, few enough at once to stay in the processor's cache."""

    device = "cpu"
    TOKENS_PER_RUN = 512

    def __init__(self, graph: Path, options: ort.SessionOptions) -> None:
        self.session = ort.InferenceSession(graph, options, providers=[CPU])
        self._tokens_per_run = self.TOKENS_PER_RUN * options.intra_op_num_threads

    def run(self, rows: Rows, variants: NDArray[np.int64]) -> NDArray[np.float32]:
        scores = np.empty((len(rows), len(POLARITIES)), np.float32)
        ids = padded(rows)
        lengths = (ids != PADDING).sum(axis=1)
        for group in self._groups(lengths):
            feed = {"ids": ids[group, : lengths[group[0]]], "variant": variants[group]}
            scores[group] = self.session.run(None, feed)[0]
        return scores

    def _groups(self, lengths: NDArray[np.int64]) -> Iterator[NDArray[np.int64]]:
        order = np.argsort(-lengths, kind="stable")
        start = 0
        while start < len(order):
            size = max(1, self._tokens_per_run // int(lengths[order[start]]))
            yield order[start : start + size]
            start += size


class CudaRuntime:
    """Pads to a few fixed shapes, each warmed up, because CUDA plans anew for every shape."""

    def __init__(self, graph: Path, options: ort.SessionOptions, window: int, gpu: int) -> None:
        self.device = f"cuda:{gpu}"
        self.session = _cuda_session(graph, options, gpu)
        self.batch_sizes = [8, 64, 512]
        self._lengths = sorted({min(length, window) for length in (24, 48, window)})
        for length in self._lengths:
            for size in list(self.batch_sizes):
                self.run([[0] * length] * size, np.zeros(size, np.int64))

    def run(self, rows: Rows, variants: NDArray[np.int64]) -> NDArray[np.float32]:
        scores = np.empty((len(rows), len(POLARITIES)), np.float32)
        waiting = np.argsort([-len(row) for row in rows], kind="stable")
        while len(waiting):
            group = waiting[: self.batch_sizes[-1]]
            try:
                scores[group] = self._run_shaped([rows[row] for row in group], variants[group])
            except Exception as error:  # ONNX Runtime's errors share no narrower base
                self._shrink_after(error)
            else:
                waiting = waiting[len(group) :]
        return scores

    def _run_shaped(self, rows: Rows, variants: NDArray[np.int64]) -> NDArray[np.float32]:
        size = next(size for size in self.batch_sizes if size >= len(rows))
        length = next(length for length in self._lengths if length >= len(rows[0]))
        filler = size - len(rows)
        binding = self.session.io_binding()
        # The binding borrows these arrays, so they must outlive the run.
        ids, variants = padded([*rows, *[[0]] * filler], length), np.pad(variants, (0, filler))
        binding.bind_cpu_input("ids", ids)
        binding.bind_cpu_input("variant", variants)
        binding.bind_output("scores")
        self.session.run_with_iobinding(binding)
        return np.asarray(binding.copy_outputs_to_cpu()[0][: len(rows)])

    def _shrink_after(self, error: Exception) -> None:
        signs = ("out of memory", "failed to allocate", "alloc_failed")
        if not any(sign in str(error).lower() for sign in signs):
            raise error
        largest = self.batch_sizes[-1] // 2
        if not largest:
            raise SentuitError(f"{self.device} has no memory for even one tweet") from error
        self.batch_sizes = [size for size in self.batch_sizes if size < largest] + [largest]
        log.warning("%s ran out of memory: batches now hold at most %d", self.device, largest)


def padded(rows: Rows, length: int | None = None) -> NDArray[np.int64]:
    lengths = np.fromiter(map(len, rows), np.int64)
    filled = np.arange(length or lengths.max(initial=0)) < lengths[:, None]
    ids = np.full(filled.shape, PADDING, np.int64)
    ids[filled] = np.fromiter(chain.from_iterable(rows), np.int64)
    return ids


def _cuda_session(graph: Path, options: ort.SessionOptions, gpu: int) -> ort.InferenceSession:
    if CUDA not in ort.get_available_providers():
        raise SentuitError(
            "this ONNX Runtime has no CUDA provider (for a GPU, replace onnxruntime with "
            "onnxruntime-gpu)"
        )
    ort.preload_dlls()
    # TF32 would make a tweet's scores depend on the shape of its batch.
    provider = (CUDA, {"device_id": gpu, "use_tf32": 0})
    advice = "check the GPU's number, its driver and the CUDA libraries"
    try:
        session = ort.InferenceSession(graph, options, providers=[provider, CPU])
    except Exception as error:
        cause = str(error).partition("\n")[0]
        raise SentuitError(f"CUDA did not start on GPU {gpu} ({cause}): {advice}") from error
    # Asking for CUDA without it only prints a warning.
    if CUDA not in session.get_providers():
        raise SentuitError(f"CUDA did not start on GPU {gpu}: {advice}")
    session.disable_fallback()
    return session
