"""Every topic: its name under a UAV or a station, its type and its quality of service."""

from collections.abc import Callable
from typing import Any, NamedTuple

from geometry_msgs.msg import PoseStamped
from nav_msgs.msg import Odometry
from rclpy.event_handler import PublisherEventCallbacks, SubscriptionEventCallbacks
from rclpy.node import Node
from rclpy.publisher import Publisher
from rclpy.qos import QoSProfile, ReliabilityPolicy

from beamckm_ros.msg import BeamCommand, HandoverCommand, HandoverStatus, LinkState, Rss

# Everything is volatile and published reliably, which suits any subscriber. Sensors are heard on
# best effort, which suits any publisher.
RELIABLE = QoSProfile(depth=256)
SENSOR = QoSProfile(depth=32, reliability=ReliabilityPolicy.BEST_EFFORT)
NEWEST = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)


# rclpy's default event callbacks are left out below: it polls each one on every wake-up.


class Topic(NamedTuple):
    suffix: str
    type: Any
    heard_with: QoSProfile = RELIABLE

    def name(self, owner: str) -> str:
        return f"{owner}/{self.suffix}"

    def publisher(self, node: Node, owner: str) -> Publisher:
        events = PublisherEventCallbacks(use_default_callbacks=False)
        return node.create_publisher(self.type, self.name(owner), RELIABLE, event_callbacks=events)

    def subscribe(self, node: Node, owner: str, callback: Callable[[Any], None]) -> Any:
        return subscribe(node, self.type, self.name(owner), callback, self.heard_with)


def subscribe(
    node: Node, kind: Any, name: str, callback: Callable[[Any], None], qos: Any, raw: bool = False
) -> Any:
    events = SubscriptionEventCallbacks(use_default_callbacks=False)
    return node.create_subscription(kind, name, callback, qos, event_callbacks=events, raw=raw)


POSE = Topic("pose", PoseStamped, NEWEST)
FIX = Topic("fix", Odometry, NEWEST)
RSS = Topic("rss", Rss, NEWEST)
LINK = Topic("link", LinkState)
RECEIVER = Topic("receiver", Rss, SENSOR)
TRUE_POSE = Topic("true_pose", PoseStamped)
BEAM = Topic("beam", BeamCommand)
APPLIED = Topic("applied", BeamCommand)
HANDOVER = Topic("handover", HandoverCommand)
HANDOVER_STATUS = Topic("handover_status", HandoverStatus)

OF_UAV = (POSE, FIX, RSS, LINK, RECEIVER, TRUE_POSE, HANDOVER, HANDOVER_STATUS)
OF_STATION = (BEAM, APPLIED, HANDOVER, HANDOVER_STATUS)
