"""What one UAV really received, slot by slot, from the bag of a simulated flight."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from rosbags.highlevel import AnyReader

from beamckm_ros.control.protocol.messages import Step
from beamckm_ros.radio.arrays import Weights


@dataclass(frozen=True)
class HandoverRecord:
    time_s: float
    source: str
    target: str
    acknowledged: bool  # by the target, the UAV and then the source
    switched_after_ms: float | None  # from the first PREPARE to the UAV's answer


@dataclass(frozen=True, eq=False)
class Recording:
    uav: str
    time_s: NDArray[np.float64]  # [slot], from take-off
    true_m: NDArray[np.float64]  # [slot, 3]
    reported_m: NDArray[np.float64]  # [slot, 3], the newest pose that the controller could have had
    beams: list[tuple[str, Weights] | None]  # [slot], that the UAV was listening to
    handovers: list[HandoverRecord]


def read_recording(bag: Path, uav: str) -> Recording | None:
    """None if the UAV never took off."""
    topics = _read_topics(bag, uav)
    truths, poses = topics[f"/{uav}/true_pose"], topics[f"/{uav}/pose"]
    if len(truths) < 2 or not poses:
        return None
    slots_ns = np.array([_stamp_ns(message) for message in truths])
    newest = np.searchsorted([_stamp_ns(message) for message in poses], slots_ns, "right") - 1
    weights = {
        (message.station, message.sequence): message.weights_re + 1j * message.weights_im
        for message in _ending(topics, "/applied")
        if len(message.weights_re)
    }
    heard = {_stamp_ns(m): (m.station, m.sequence) for m in topics[f"/{uav}/rss"]}
    keys = [heard.get(slot_ns) for slot_ns in slots_ns.tolist()]
    return Recording(
        uav,
        (slots_ns - slots_ns[0]) * 1e-9,
        _positions_m(truths),
        _positions_m(poses)[np.maximum(newest, 0)],
        [(key[0], weights[key]) if key and key in weights else None for key in keys],
        _handovers(topics, uav, int(slots_ns[0]), int(slots_ns[-1])),
    )


def _read_topics(bag: Path, uav: str) -> dict[str, list[Any]]:
    topics = defaultdict(list)
    with AnyReader([bag]) as reader:
        for connection, _, data in reader.messages():
            message = reader.deserialize(data, connection.msgtype)
            if getattr(message, "uav", uav) == uav:
                topics[connection.topic].append(message)
    return topics


def _ending(topics: dict[str, list[Any]], suffix: str) -> list[Any]:
    messages = [m for name, found in topics.items() if name.endswith(suffix) for m in found]
    return sorted(messages, key=_stamp_ns)


def _stamp_ns(message: Any) -> int:
    return message.header.stamp.sec * 10**9 + message.header.stamp.nanosec


def _positions_m(poses: list[Any]) -> NDArray[np.float64]:
    return np.array([(m.pose.position.x, m.pose.position.y, m.pose.position.z) for m in poses])


def _handovers(
    topics: dict[str, list[Any]], uav: str, first_ns: int, last_ns: int
) -> list[HandoverRecord]:
    # Reversed, so that the first of any repeats is the one that stays.
    prepares = {
        m.sequence: m for m in reversed(_ending(topics, "/handover")) if m.step == Step.PREPARE
    }
    accepted = [m for m in _ending(topics, "/handover_status") if m.accepted]
    answered_ns = {(m.step, m.sequence): _stamp_ns(m) for m in reversed(accepted)}
    sources = {m.handover_sequence: m.station for m in topics[f"/{uav}/link"]}
    sequences, records = sorted(prepares), []
    for sequence, following in zip(sequences, [*sequences[1:], np.inf], strict=False):
        prepare, source = prepares[sequence], sources.get(sequence, "")
        if not first_ns <= (began_ns := _stamp_ns(prepare)) <= last_ns:
            continue
        switched_ns = answered_ns.get((Step.SWITCH, sequence))
        released = any(
            (m.step, m.station) == (Step.RELEASE, source) and sequence <= m.sequence < following
            for m in accepted
        )
        records.append(
            HandoverRecord(
                (began_ns - first_ns) * 1e-9,
                source,
                prepare.station,
                (Step.PREPARE, sequence) in answered_ns and switched_ns is not None and released,
                None if switched_ns is None else (switched_ns - began_ns) * 1e-6,
            )
        )
    return records
