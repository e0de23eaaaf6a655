"""Benchmarks without servers."""

import os
import subprocess
import time
from contextlib import contextmanager

import numpy as np
import orjson
import psutil

from benchmarks.harness import show, show_ratio
from sentuit import Labeller
from sentuit.counts.tally import Tally
from sentuit.counts.terms import Matcher, term_key
from sentuit.labelling import Message
from sentuit.model import tokenizer
from sentuit.model.runtime import padded
from sentuit.tweets.messages import read_message
from tests.support.commands import SENTUIT

TWEETS = 30_000


@contextmanager
def pinned(core):
    before = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {core})
    try:
        yield
    finally:
        os.sched_setaffinity(0, before)


def label_run(bench, count, **settings):
    """Tweets a second of `sentuit label`, start included; the same per CPU second; peak MB."""
    file, began = bench.file(count), time.monotonic()
    count = min(count, len(bench.texts))
    process = psutil.Process(
        bench.spawn([SENTUIT, "label", file], **{"device": "cpu"} | settings).pid
    )
    peak = 0
    while process.status() != psutil.STATUS_ZOMBIE:
        peak = max(peak, process.memory_info().rss)
        time.sleep(0.02)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    return count / (time.monotonic() - began), count / (usage.ru_utime + usage.ru_stime), peak / 1e6


def rate(count, work):
    began = time.monotonic()
    work()
    return count / (time.monotonic() - began)


def bare_runtime(bench):
    labeller = Labeller.load(device="cpu", threads=1)
    encode, session = labeller.classifier.encode, labeller.classifier.runtime.session
    rows = sorted(
        (encode(text, tokenizer.tokenize(text))[0] for text in bench.texts[:TWEETS]), key=len
    )
    batches = [padded(rows[start : start + 24]) for start in range(0, len(rows), 24)]
    feeds = [{"ids": ids, "variant": np.zeros(len(ids), np.int64)} for ids in batches]
    return lambda: rate(TWEETS, lambda: [session.run(None, feed) for feed in feeds])


def encoder(bench):
    """`sentuit label` and its bare graph against a base-size encoder."""
    from benchmarks.base_encoder import base_encoder_rates

    with pinned(bench.core):
        fp32, int8 = base_encoder_rates(bench)
        found = bench.interleaved(
            label=lambda: label_run(bench, TWEETS)[0],
            bare=bare_runtime(bench),
            fp32=fp32,
            int8=int8,
        )
    show("`sentuit label`, tweets a second", found["label"])
    show("Bare ONNX Runtime on ready-made batches", found["bare"])
    show("`xlm-roberta-base`, fp32 PyTorch", found["fp32"], ".1f")
    show("`xlm-roberta-base`, int8 ONNX", found["int8"], ".1f")
    for ours, theirs in (("label", "fp32"), ("label", "int8"), ("bare", "fp32"), ("label", "bare")):
        show_ratio(f"{ours} against {theirs}", found[ours], found[theirs])


def start(bench):
    """From start to the first label."""

    def seconds():
        file, began = bench.file(1), time.monotonic()
        with bench.spawn([SENTUIT, "label", file], stdout=subprocess.PIPE) as process:
            assert process.stdout.readline()
            return time.monotonic() - began

    show("Start to first label", [seconds() for _ in range(3 * bench.rounds)], ".2f", " s")


def label_scale(bench):
    """`sentuit label` on ten times the tweets."""
    for count in (100_000, 1_000_000):
        speed, _, peak = label_run(bench, count)
        show(f"`sentuit label`, {count:,} tweets: a second", [speed])
        show(f"`sentuit label`, {count:,} tweets: peak memory", [peak], unit=" MB")


def bundle(bench):
    """The rate of the bundle that BENCH_MODEL names, or of the shipped one."""
    model, count = os.environ.get("BENCH_MODEL", ""), int(os.environ.get("BENCH_TWEETS", TWEETS))
    show(f"`sentuit label`, {model or 'shipped'}", [label_run(bench, count, model=model)[0]])


def gpu(bench):
    """CUDA against one CPU core, for the bundle that BENCH_MODEL names or the shipped one."""
    model = os.environ.get("BENCH_MODEL", "")
    counts = {"cpu": 2000 if model else TWEETS, "cuda": 200_000}
    found = bench.interleaved(
        **{
            name: lambda name=name: label_run(bench, counts[name], model=model, device=name)[0]
            for name in counts
        }
    )
    show("`sentuit label` on CUDA, tweets a second", found["cuda"])
    show_ratio("CUDA against one CPU core", found["cuda"], found["cpu"])


def stages(bench):
    """Microseconds a tweet in each stage, on tweets that no cache has seen."""
    labeller = Labeller.load(device="cpu", threads=1)
    classifier, spent = labeller.classifier, {}
    words = sorted(
        {
            word
            for text in bench.texts[-3000:]
            for word in text.split()
            if word.isalpha() and len(word) > 7
        }
    )
    matchers = {
        count: Matcher(map(term_key, words[:: len(words) // count][:count])) for count in (10, 1000)
    }

    def timed(name, work, *arguments):
        began = time.process_time()
        answer = work(*arguments)
        spent.setdefault(name, []).append(1e6 * (time.process_time() - began) / 1000)
        return answer

    def each(work, *columns):
        return list(map(work, *columns))

    messages = bench.messages(TWEETS)
    with pinned(bench.core):
        for first in range(0, TWEETS, 1000):
            items = timed("Read the envelope", each, read_message, messages[first : first + 1000])
            texts = bench.texts[first : first + 1000]
            timed("Check the language", each, labeller.language.other_language, texts)
            tokens = timed("Tokenize", each, tokenizer.tokenize, texts)
            timed("Detect the variant", classifier.detector.detect, tokens)
            rows = [
                windows[0]
                for windows in timed("Look up ids", each, classifier.encode, texts, tokens)
            ]
            timed("Inference", classifier.runtime.run, rows, np.zeros(len(rows), np.int64))
            outcomes = labeller.outcomes(
                [Message(found, "t", 0, 0, 1_772_355_912_000) for found in items]
            )
            records = timed("Write JSON", each, orjson.dumps, [o.value for o in outcomes if o.post])
            for name, matcher in {"no": Matcher(()), **matchers}.items():
                timed(
                    f"Tally, {name} terms",
                    each,
                    Tally(matcher).add,
                    records,
                    [time.time()] * len(records),
                )
    for name, costs in spent.items():
        show(name, costs, ".0f", " µs")
