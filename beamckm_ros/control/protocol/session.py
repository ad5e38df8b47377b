"""The controller's side of the protocol, for one UAV."""

from dataclasses import dataclass, replace
from enum import StrEnum
from typing import TYPE_CHECKING

from beamckm_ros.control.protocol.messages import GONE, Beam, Command, Link, Outgoing, Status, Step
from beamckm_ros.site import Site

if TYPE_CHECKING:
    from beamckm_ros.control.decisions import Decision, Handover


class Outcome(StrEnum):
    CONFIRMED = "confirmed"
    REFUSED = "refused"
    TIMED_OUT = "timed out"


@dataclass(frozen=True)
class Verdict:
    handover: "Handover"
    outcome: Outcome
    detail: str = ""


@dataclass
class _Request:
    """A command that awaits its answer."""

    command: Command
    sent_s: float


class Session:
    """Turns a UAV's decisions into messages, and the answers into a verdict on each handover.

    Numbers on the wire are the decisions' plus `base`, so that they go on rising after a restart.
    """

    def __init__(self, site: Site, base: int) -> None:
        self.base = base
        self.handover: Handover | None = None  # under way
        self.verdict: Verdict | None = None  # for the owner to pass to the `Controller`, and clear
        self._settings = site.nodes
        self._timeout_s = site.controller.handover_timeout_s
        self._beam: Beam | None = None
        self._link: Link | None = None
        self._step: _Request | None = None
        self._releases: list[_Request] = []
        self._announced_s = 0.0

    def is_settled_on(self, station: str) -> bool:
        return bool(self._link and self._link.station == station and not self.handover)

    def decide(self, decision: "Decision", now_s: float) -> list[Outgoing]:
        """Send a decision's beam, and start its handover if it has one."""
        if self.verdict:  # the decision was made without knowing it
            return []
        uav, station, sequence = decision.uav, decision.station, self.base + decision.sequence
        self._beam = Beam(uav, station, sequence, now_s, decision.weights)
        commands = []
        if handover := decision.handover:
            self.handover = handover
            prepare = Command(
                uav, handover.station, self.base + handover.sequence, now_s + self._timeout_s,
                Step.PREPARE, handover.weights,
            )  # fmt: skip
            self._step, commands = _Request(prepare, now_s), [prepare]
            sequence = max(sequence, prepare.sequence)
        self._link = Link(uav, station, sequence, str(decision.state), decision.predicted_rss_dbm)
        return [*self._announce(now_s), *commands]

    def hear(self, status: Status, now_s: float) -> list[Outgoing]:
        """Take an answer. One to anything but an open request changes nothing."""
        self._releases = [r for r in self._releases if not r.command.is_answered_by(status)]
        if not (self._step and self._step.command.is_answered_by(status)):
            return []
        command = self._step.command
        if now_s > command.expiry_s:
            return self.tick(now_s)
        if not status.accepted:
            self._end(Outcome.REFUSED, status.reason)
            return self._announce(now_s)
        if command.step is Step.PREPARE:
            self._step = _Request(replace(command, step=Step.SWITCH), now_s)
            return [self._step.command]
        return self._complete(command, now_s)

    def tick(self, now_s: float) -> list[Outgoing]:
        """Time out, repeat and renew whatever is due."""
        renew = now_s - self._announced_s >= self._settings.beam_lifetime_s / 3
        if self._step and now_s > self._step.command.expiry_s:
            # The UAV may have switched unheard, so the target is released only one lifetime
            # later, when the link has called the UAV back.
            command = self._step.command
            due_s = command.expiry_s + self._settings.beam_lifetime_s
            release = self._release(command, due_s)
            self._releases.append(_Request(release, due_s - self._settings.retry_s))
            silent = command.station if command.step is Step.PREPARE else command.uav
            self._end(Outcome.TIMED_OUT, f"{silent} did not answer")
            renew = True
        outgoing = self._announce(now_s) if renew else []
        self._releases = [r for r in self._releases if now_s <= r.command.expiry_s]
        for request in filter(None, (self._step, *self._releases)):
            if now_s - request.sent_s >= self._settings.retry_s:
                request.sent_s = now_s
                outgoing.append(request.command)
        return outgoing

    def close(self, now_s: float) -> list[Outgoing]:
        """Give the UAV up. If these messages are lost, its beam expires."""
        if not self._link:
            return []
        return [self._release(self._link, now_s), replace(self._link, state=GONE)]

    def _complete(self, switch: Command, now_s: float) -> list[Outgoing]:
        assert self._link
        release = self._release(self._link, now_s)
        self._releases.append(_Request(release, now_s))
        self._beam = Beam(switch.uav, switch.station, switch.sequence, now_s, switch.weights)
        self._link = replace(self._link, station=switch.station)
        self._end(Outcome.CONFIRMED)
        return [*self._announce(now_s), release]

    def _release(self, link: Link | Command, now_s: float) -> Command:
        expiry_s = now_s + self._settings.beam_lifetime_s
        return Command(link.uav, link.station, link.sequence, expiry_s, Step.RELEASE)

    def _end(self, outcome: Outcome, detail: str = "") -> None:
        assert self.handover
        self.verdict = Verdict(self.handover, outcome, detail)
        self.handover = self._step = None

    def _announce(self, now_s: float) -> list[Outgoing]:
        if not (self._beam and self._link):
            return []
        self._announced_s = now_s
        link = self._link
        if self._step:
            command = self._step.command
            link = replace(link, target=command.station, handover_sequence=command.sequence)
        return [replace(self._beam, expiry_s=now_s + self._settings.beam_lifetime_s), link]
