"""Running a plan's processes without `ros2 launch`."""

import os
import signal
import sys
import time
from collections.abc import Mapping

from beamckm_ros import children
from beamckm_ros.nodes import signals
from beamckm_ros.nodes.plan import BAD_INPUT, RESTART_AFTER_S, Plan, Process

POLL_S = 0.1
GRACE_S = 20.0


def supervise(plan: Plan, environment: Mapping[str, str] | None = None) -> int:
    """Run until a signal or the plan's end, and give an exit code. No child outlives this."""
    env = {
        "RCUTILS_CONSOLE_OUTPUT_FORMAT": "{name}: {message}",
        **os.environ,
        **(environment or {}),
    }
    received = signals.note_signals(signal.SIGHUP)
    running: dict[str, children.Child] = {}
    try:
        for process in plan.processes:
            running[process.name] = _start(process, env)
        while not received:
            time.sleep(POLL_S)
            ended = [p for p in plan.processes if running[p.name].poll() is not None]
            for process in ended:
                code = running[process.name].returncode
                if code == BAD_INPUT or (code == 0 and process.name == plan.ends_with):
                    return code
                outcome = "stopping" if plan.ends_with else "starting it again"
                print(f"{process.name} exited with code {code}; {outcome}", file=sys.stderr)
                if plan.ends_with:
                    return 1
            if ended:
                time.sleep(RESTART_AFTER_S)
                running |= {process.name: _start(process, env) for process in ended}
        return 0
    finally:
        children.stop(running.values(), GRACE_S)


def _start(process: Process, env: Mapping[str, str]) -> children.Child:
    name = ["-r", f"__node:={process.name}"]
    return children.start([*process.program, "--ros-args", *name, *process.ros_arguments], env)
