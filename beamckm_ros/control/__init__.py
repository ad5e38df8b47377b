"""Choosing beams and handovers."""
