"""Two DDS domains on loopback, and a bridge between them that loses, delays and repeats."""

import os
import random
import threading
from collections import Counter
from functools import partial

import rclpy
from rclpy.executors import SingleThreadedExecutor

from beamckm_ros.nodes import topics
from beamckm_ros.nodes.loopback import private_network

LATEST_S = 0.4


class Domain:
    """A node in a private domain, which spins on a thread of its own."""

    def __init__(self):
        self.environment = private_network()
        os.environ.update(self.environment)
        context = rclpy.Context()
        context.init(args=[])
        self.node = rclpy.create_node("network", context=context, enable_rosout=False)
        self._executor = SingleThreadedExecutor(context=context)
        self._executor.add_node(self.node)

    def start(self):
        threading.Thread(target=self._executor.spin, daemon=True).start()


class Bridge:
    def __init__(self, fault_share):
        self._share, self._rng, self.fates = fault_share, random.Random(0), Counter()

    def carry(self, topic, owner, source, target):
        """One way."""
        send = partial(self.send, topic.publisher(target.node, owner))
        topics.subscribe(source.node, topic.type, topic.name(owner), send, topics.RELIABLE, True)

    def send(self, publisher, message):
        faulty = self._rng.random() < self._share
        fate = self._rng.choice(("lost", "late", "repeated")) if faulty else "on time"
        self.fates[fate] += 1
        if fate in ("on time", "repeated"):
            publisher.publish(message)
        if fate in ("late", "repeated"):
            threading.Timer(self._rng.uniform(0, LATEST_S), publisher.publish, [message]).start()
