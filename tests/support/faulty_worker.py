"""`python -m tests.support.faulty_worker STEP FAULT run …`: a real worker with one planted fault.

The fault strikes right after STEP, the second time that the step has work to do. With "always-"
before its name, it strikes every time.
"""

import itertools
import os
import signal
import sys
import threading
import time

from kafka import KafkaProducer
from kafka.errors import KafkaTimeoutError

from sentuit.cli.main import main
from sentuit.counting.tally import Totals
from sentuit.kafka.sender import Producer
from sentuit.labelling.labeller import Labeller
from sentuit.store.client import Store
from sentuit.tweets.messages import MessageReader


def always(*_):
    return True


STEPS = {
    "read": (MessageReader, "read", always),
    "labelled": (Labeller, "outcomes", always),
    "sent": (Producer, "send", always),
    "offsets-sent": (KafkaProducer, "send_offsets_to_transaction", always),
    "confirmed": (Producer, "flush", always),
    "committed": (KafkaProducer, "commit_transaction", always),
    "tallied": (Totals, "add", always),
    "applied": (Store, "apply", lambda _store, change: change.posts),
}


def lose_answer():
    raise KafkaTimeoutError("the answer was lost")


FAULTS = {
    "kill": lambda: os.kill(os.getpid(), signal.SIGKILL),
    "freeze": lambda: signal.pthread_kill(threading.get_ident(), signal.SIGSTOP),
    "stall": lambda: time.sleep(9),
    "hang": lambda: threading.Event().wait(),
    "lose-answer": lose_answer,
}


def plant(owner, name, has_work, fault):
    real, times = getattr(owner, name), itertools.count(1)

    def step(*arguments, **options):
        answer = real(*arguments, **options)
        if has_work(*arguments) and (next(times) == 2 or fault.startswith("always-")):
            print("fault struck", file=sys.stderr, flush=True)
            FAULTS[fault.removeprefix("always-")]()
        return answer

    setattr(owner, name, step)


if __name__ == "__main__":
    plant(*STEPS[sys.argv[1]], sys.argv[2])
    main(sys.argv[3:])
