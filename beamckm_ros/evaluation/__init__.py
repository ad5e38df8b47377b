"""Scoring flights against the true channel, beside baselines."""
