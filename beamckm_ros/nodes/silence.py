"""Telling from the ROS graph why a topic is silent."""

import difflib
import os

from rclpy.node import Node


def why_silent(node: Node, names: tuple[str, ...], type_name: str) -> str:
    """For a best-effort subscriber, which no publisher's quality of service can shut out."""
    wanted = [node.resolve_topic_name(name) for name in names]
    publishers = [info for name in wanted for info in node.get_publishers_info_by_topic(name)]
    if any(info.topic_type == type_name for info in publishers):
        return "it has a publisher, which sends nothing or is cut off by a firewall"
    if publishers:
        return f"its publishers send {', '.join(sorted({info.topic_type for info in publishers}))}"
    ours = {end.topic_name for end in (*node.subscriptions, *node.publishers)}
    alike = [
        name
        for name, types in node.get_topic_names_and_types()
        if type_name in types and name not in ours and node.count_publishers(name)
    ]
    if nearest := difflib.get_close_matches(wanted[0], alike, 1, 0):
        return (
            f"nothing publishes it, but {nearest[0]} has that type; if that is the one, set the "
            "UAV's `topic` or `namespace`"
        )
    domain = os.environ.get("ROS_DOMAIN_ID") or 0
    return f"nothing publishes it in ROS_DOMAIN_ID {domain}; is its program running, and there?"
