"""Run one node: python -m beamckm_ros.nodes ROLE --ros-args -p site:=SITE -p id:=ID"""

import importlib
import os
import sys

from beamckm_ros.errors import InputError
from beamckm_ros.nodes import signals
from beamckm_ros.nodes.install import explain_missing

ROLES = (
    "controller", "driver", "agent", "bridge", "viewer",
    "simulator", "channel", "gazebo", "recorder", "player",
)  # fmt: skip
SIGNAL_POLL_S = 0.2


def main(arguments: list[str]) -> int:
    signals.exit_at_once()
    if not arguments or arguments[0] not in ROLES:
        print(f"{__doc__}\nROLE is one of {', '.join(ROLES)}.", file=sys.stderr)
        return 2
    # The model may not starve the other nodes, and the matrices are too small to share out.
    os.environ.setdefault("OMP_NUM_THREADS", str(max(1, min(4, (os.cpu_count() or 1) - 1))))
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    try:
        run(arguments[0])
    except InputError as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    except ModuleNotFoundError as error:
        print(f"error: {explain_missing(error)}", file=sys.stderr)
        return 2
    return 0


def run(role: str) -> None:
    """Spin the role's node until a signal comes, or it raises `SystemExit`."""
    import rclpy
    from rclpy.clock import Clock
    from rclpy.executors import SingleThreadedExecutor
    from rclpy.signals import SignalHandlerOptions

    module = importlib.import_module(f"beamckm_ros.nodes.{role}")
    # rclpy's own handlers would close the context before the node could release its beams.
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    received = signals.note_signals()
    node = getattr(module, f"{role.title()}Node")()
    # Python handles a signal only between callbacks. This clock runs even if simulated time stops.
    node.create_timer(SIGNAL_POLL_S, lambda: None, clock=Clock())
    executor = SingleThreadedExecutor()
    executor.add_node(node)
    try:
        while not received:
            executor.spin_once()
    finally:
        node.destroy_node()
        rclpy.shutdown()
        signals.ignore()


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
