"""Hearing a source's inputs, whether they are ROS topics or not."""

import pkgutil
import threading
import time
from collections.abc import Callable
from functools import partial
from typing import Any

from rclpy.node import Node

from beamckm_ros.errors import InputError
from beamckm_ros.flights.live.source import Feed, Inputs, Stream, Subscription
from beamckm_ros.nodes import topics
from beamckm_ros.nodes.silence import why_silent

Callback = Callable[[Any], None]
Guard = Callable[[str, Callback], Callback]


class Listener:
    """Passes whatever its inputs' readers give to `deliver`, with the input's name.

    A stream has a thread of its own, on which `deliver` is then called.
    """

    def __init__(
        self, node: Node, inputs: Inputs, guard: Guard, deliver: Callable[[Any, str], None]
    ) -> None:
        self.heard_s = time.monotonic()  # of the last message that was read or refused
        self._node, self._main, self._deliver = node, inputs[0], deliver
        self._subscriptions: list[Any] = []
        self._feeds: list[tuple[Feed, threading.Thread]] = []
        self._closing = threading.Event()
        for one in inputs:
            if isinstance(one, Stream):
                self._start(one.open(), guard(one.name, partial(self._take, one, one.name)))
                continue
            kind = pkgutil.resolve_name(one.type_name.replace("/msg/", ".msg:"))
            for name in one.names:
                callback = guard(name, partial(self._take, one, name))
                self._subscriptions.append(
                    topics.subscribe(node, kind, name, callback, topics.NEWEST, one.raw)
                )

    def silence(self) -> str:
        """Where nothing comes from, and the likely cause."""
        main = self._main
        if isinstance(main, Stream):
            return f"nothing from {main.name}: {self._feeds[0][0].why_silent()}"
        names = " or ".join(map(self._node.resolve_topic_name, main.names))
        cause = why_silent(self._node, main.names, main.type_name)
        return f"no {main.type_name} on {names}: {cause}"

    def close(self) -> None:
        self._closing.set()
        while self._subscriptions:
            self._node.destroy_subscription(self._subscriptions.pop())
        for feed, thread in self._feeds:
            thread.join()
            feed.close()

    def _take(self, source: Subscription | Stream, name: str, message: Any) -> None:
        try:
            result = source.read(message)
        except InputError:
            self.heard_s = time.monotonic()
            raise
        if result is not None:
            self.heard_s = time.monotonic()
            self._deliver(result, name)

    def _start(self, feed: Feed, callback: Callback) -> None:
        def pump() -> None:
            while not self._closing.is_set():
                for message in feed.receive():
                    callback(message)

        self._feeds.append((feed, threading.Thread(target=pump, name="feed", daemon=True)))
        self._feeds[-1][1].start()
