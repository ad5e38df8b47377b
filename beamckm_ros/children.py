"""Child processes that never outlive their parent."""

import ctypes
import signal
import subprocess
import time
from collections.abc import Collection, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

PR_SET_PDEATHSIG = 1

Child = subprocess.Popen[bytes]


def start(command: Sequence[str | Path], env: Mapping[str, str], **pipes: Any) -> Child:
    """Call this on the main thread: the child also ends with the thread that started it."""
    pipes.setdefault("stdin", subprocess.DEVNULL)
    return subprocess.Popen(
        command,
        env=env,
        # Ctrl-C reaches only this process; the kernel tells the child if it is killed.
        start_new_session=True,
        preexec_fn=partial(ctypes.CDLL(None).prctl, PR_SET_PDEATHSIG, int(signal.SIGTERM)),
        **pipes,
    )


def stop(children: Collection[Child], grace_s: float) -> None:
    for child in children:
        child.terminate()
    deadline_s = time.monotonic() + grace_s
    for child in children:
        try:
            child.wait(max(deadline_s - time.monotonic(), 0))
        except subprocess.TimeoutExpired:
            child.kill()
            child.wait()
