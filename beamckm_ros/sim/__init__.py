"""Simulated flights through a channel that the controller's map did not produce."""
