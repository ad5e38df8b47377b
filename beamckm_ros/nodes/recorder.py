"""The node that writes a site's topics to a bag. It needs no rosbag2."""

from functools import partial
from importlib import resources
from pathlib import Path
from typing import Final

from diagnostic_msgs.msg import DiagnosticArray
from rclpy.node import Node
from rosbags.interfaces import Connection
from rosbags.rosbag2 import StoragePlugin, Writer, WriterError
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from beamckm_ros.errors import InputError
from beamckm_ros.nodes import topics
from beamckm_ros.nodes.parameters import parameter
from beamckm_ros.site import load_site

BAG_VERSION: Final = 8  # the newest that every Jazzy release reads


class RecorderNode(Node):
    def __init__(self) -> None:
        super().__init__("recorder")
        site, folder = load_site(parameter(self, "site")), Path(parameter(self, "bag"))
        types = {"diagnostics": DiagnosticArray}
        for owners, kinds in ((site.uavs, topics.OF_UAV), (site.stations, topics.OF_STATION)):
            types |= {topic.name(owner.id): topic.type for owner in owners for topic in kinds}
        try:
            self._bag = Writer(folder, version=BAG_VERSION, storage_plugin=StoragePlugin.MCAP)
            self._bag.open()
        except (OSError, WriterError) as error:
            raise InputError(f"{folder}: {error} Choose another folder.") from error
        store = typestore()
        for name, kind in types.items():
            type_name = f"{kind.__module__.partition('.')[0]}/msg/{kind.__name__}"
            connection = self._bag.add_connection(f"/{name}", type_name, typestore=store)
            write = partial(self._write, connection)
            self.create_subscription(kind, name, write, topics.RELIABLE, raw=True)

    def destroy_node(self) -> None:
        self._bag.close()
        super().destroy_node()

    def _write(self, connection: Connection, data: bytes) -> None:
        self._bag.write(connection, self.get_clock().now().nanoseconds, data)


def typestore() -> Typestore:
    """Jazzy's message types, and ours."""
    store = get_typestore(Stores.ROS2_JAZZY)
    for file in resources.files("beamckm_ros.msg").iterdir():
        if file.name.endswith(".msg"):
            name = f"beamckm_ros/msg/{file.name.removesuffix('.msg')}"
            store.register(get_types_from_msg(file.read_text(), name))
    return store
