"""Running a plan's processes without `ros2 launch`."""

import ctypes
import os
import signal
import subprocess
import sys
import time
from collections.abc import Mapping
from functools import partial

from beamckm_ros.nodes import signals
from beamckm_ros.nodes.plan import BAD_INPUT, RESTART_AFTER_S, Plan, Process

POLL_S = 0.1
GRACE_S = 20.0
PR_SET_PDEATHSIG = 1


def supervise(plan: Plan, environment: Mapping[str, str] | None = None) -> int:
    """Run until a signal or the plan's end, and give an exit code. No child outlives this."""
    env = {
        "RCUTILS_CONSOLE_OUTPUT_FORMAT": "{name}: {message}",
        **os.environ,
        **(environment or {}),
    }
    received = signals.note_signals(signal.SIGHUP)
    children: dict[str, subprocess.Popen[bytes]] = {}
    try:
        for process in plan.processes:
            children[process.name] = _start(process, env)
        while not received:
            time.sleep(POLL_S)
            ended = [p for p in plan.processes if children[p.name].poll() is not None]
            for process in ended:
                code = children[process.name].returncode
                if code == BAD_INPUT or (code == 0 and process.name == plan.ends_with):
                    return code
                outcome = "stopping" if plan.ends_with else "starting it again"
                print(f"{process.name} exited with code {code}; {outcome}", file=sys.stderr)
                if plan.ends_with:
                    return 1
            if ended:
                time.sleep(RESTART_AFTER_S)
                children |= {process.name: _start(process, env) for process in ended}
        return 0
    finally:
        _stop(list(children.values()))


def _start(process: Process, env: Mapping[str, str]) -> subprocess.Popen[bytes]:
    name = ["-r", f"__node:={process.name}"]
    return subprocess.Popen(
        [*process.program, "--ros-args", *name, *process.ros_arguments],
        env=env,
        stdin=subprocess.DEVNULL,
        # Ctrl-C reaches only this process; the kernel tells the children if it is killed.
        start_new_session=True,
        preexec_fn=partial(ctypes.CDLL(None).prctl, PR_SET_PDEATHSIG, int(signal.SIGTERM)),
    )


def _stop(children: list[subprocess.Popen[bytes]]) -> None:
    for child in children:
        child.terminate()
    deadline_s = time.monotonic() + GRACE_S
    for child in children:
        try:
            child.wait(max(deadline_s - time.monotonic(), 0))
        except subprocess.TimeoutExpired:
            child.kill()
            child.wait()
