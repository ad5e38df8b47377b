"""Arrays, beams and propagation."""
