"""Starting the product as a user does, and a ROS node of an outsider to talk to it."""

import os
import signal
import subprocess
import sys
import time
from collections import defaultdict

import psutil
import pytest

rclpy = pytest.importorskip("rclpy")
from diagnostic_msgs.msg import DiagnosticArray  # noqa: E402
from geometry_msgs.msg import PoseStamped  # noqa: E402
from rclpy.executors import SingleThreadedExecutor  # noqa: E402
from rclpy.qos import qos_profile_sensor_data  # noqa: E402

BEAMCKM = [sys.executable, "-P", "-m", "beamckm_ros.cli"]
NODE = [sys.executable, "-P", "-m", "beamckm_ros.nodes"]
PATIENCE_S = 300  # only a failing test waits this long


class Program:
    """A command in a process group of its own, as in a terminal."""

    def __init__(self, command, folder, env=()):
        self._log = folder / "output.txt"
        with self._log.open("w") as log:
            self.process = psutil.Popen(
                list(map(str, command)), env=os.environ | dict(env), cwd=folder, stdout=log,
                stderr=subprocess.STDOUT, start_new_session=True,
            )  # fmt: skip

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if self.process.poll() is None:
            self.ctrl_c()
        print(self.output)

    @property
    def output(self):
        return self._log.read_text()

    def node(self, name):
        (found,) = [p for p in self.process.children() if f"__node:={name}" in p.cmdline()]
        return found

    def wait_for(self, text):
        deadline_s = time.monotonic() + PATIENCE_S
        while text not in self.output:
            assert self.process.poll() is None and time.monotonic() < deadline_s, self.output
            time.sleep(0.1)

    def wait(self):
        return self.process.wait(PATIENCE_S)

    def ctrl_c(self):
        """Gives the exit code, once it is sure that no child is left."""
        children = self.process.children(recursive=True)
        os.killpg(self.process.pid, signal.SIGINT)
        code = self.wait()
        assert not [child for child in children if child.is_running()]
        return code


class Outsider:
    """Publishes poses on best effort, as flight stacks do, and keeps whatever it hears."""

    def __init__(self, domain):
        self._context = rclpy.Context()
        self._context.init(args=[], domain_id=int(domain))
        self.node = rclpy.create_node("outsider", context=self._context)
        self._executor = SingleThreadedExecutor(context=self._context)
        self._executor.add_node(self.node)
        self.heard, self.positions_m, self._publishers = defaultdict(list), {}, {}
        self.listen("/diagnostics", DiagnosticArray)
        self.node.create_timer(0.1, self._send_poses)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.node.destroy_node()
        self._context.shutdown()

    def listen(self, topic, kind):
        self.node.create_subscription(kind, topic, lambda m: self.heard[topic].append(m), 100)

    def publish(self, topic, message, qos=None):
        if topic not in self._publishers:
            qos = qos or (qos_profile_sensor_data if isinstance(message, PoseStamped) else 10)
            self._publishers[topic] = self.node.create_publisher(type(message), topic, qos)
        self._publishers[topic].publish(message)

    def pose(self, position_m, frame_id="map"):
        message = PoseStamped()
        message.header.frame_id = frame_id
        message.header.stamp = self.node.get_clock().now().to_msg()
        point = message.pose.position
        point.x, point.y, point.z = position_m
        return message

    def until(self, condition, meanwhile=lambda: None):
        deadline_s, acted_s = time.monotonic() + PATIENCE_S, 0
        while not (found := condition()):
            assert time.monotonic() < deadline_s
            if time.monotonic() - acted_s > 0.1:
                acted_s = time.monotonic()
                meanwhile()
            self._executor.spin_once(0.1)
        return found

    def spin(self, duration_s):
        until_s = time.monotonic() + duration_s
        while (left_s := until_s - time.monotonic()) > 0:
            self._executor.spin_once(left_s)

    def next(self, topic, wanted=lambda message: True):
        """The first message from now on that is wanted."""
        start = len(self.heard[topic])
        return self.until(lambda: next(filter(wanted, self.heard[topic][start:]), None))

    def statuses(self, node):
        return [s for m in self.heard["/diagnostics"] for s in m.status if s.name == node]

    def counts(self, node):
        statuses = self.statuses(node)
        return {value.key: int(value.value) for value in statuses[-1].values} if statuses else {}

    def call(self, service, kind, request):
        client = self.node.create_client(kind, service)
        # A reply can be lost until the server has discovered this client, so ask until one comes.
        futures = []
        self.until(
            lambda: any(future.done() for future in futures),
            lambda: client.service_is_ready() and futures.append(client.call_async(request)),
        )
        self.node.destroy_client(client)
        return next(future.result() for future in futures if future.done())

    def _send_poses(self):
        for uav, position_m in self.positions_m.items():
            self.publish(f"/{uav}/pose", self.pose(position_m))
