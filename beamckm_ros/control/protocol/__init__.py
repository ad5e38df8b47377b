"""Beams and handovers as messages that may be lost, late, repeated or reordered.

A handover prepares the target, switches the UAV, and only then releases the source. Every beam
expires unless it is renewed, and the UAV follows the controller's `Link` when the two disagree.
So the UAV stays served while one renewal and one `Link` get through in each beam lifetime.
"""
