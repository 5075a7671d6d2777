"""Distances between flows, and the ways to choose a few that stand for many."""
