"""The controller on a course, hearing the RSS of its own beams."""

import math

import numpy as np

from beamckm_ros.control.controller import Controller
from beamckm_ros.control.decisions import Decision, Handover, Report
from beamckm_ros.evaluation.baselines import Channel, Service
from beamckm_ros.evaluation.course import Course
from beamckm_ros.radio.arrays import LOST_SNR_DB


def fly(
    controller: Controller, channel: Channel, course: Course, sigma_m: float, rss_sigma_db: float
) -> Service:
    """Every handover succeeds, within the slot that proposes it."""
    index = {station.id: n for n, station in enumerate(channel.site.stations)}
    errors_db = np.random.default_rng(1).normal(0, rss_sigma_db, len(course.time_s)).tolist()
    stations, snrs_db, rss_dbm = [], [], None
    slots = (course.time_s.tolist(), course.reported_m.tolist(), course.reset_mps.tolist())
    for slot, (time_s, position_m, reset_mps) in enumerate(zip(*slots, strict=True)):
        velocity_mps = None if math.isnan(reset_mps[0]) else reset_mps
        decision = controller.step(
            Report("uav", time_s, position_m, sigma_m, rss_dbm, velocity_mps)
        )
        link: Decision | Handover = decision
        if decision.handover:
            controller.confirm(decision.handover)
            link = decision.handover
        stations.append(index[link.station])
        snrs_db.append(channel.snr_db(slot, link.station, link.weights))
        rss_dbm = channel.site.noise_dbm + max(snrs_db[-1], LOST_SNR_DB) + errors_db[slot]
    return Service(np.array(stations), np.array(snrs_db))
