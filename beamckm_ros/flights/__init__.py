"""Bags, logs and plans, and each flight stack's pose in site coordinates."""
