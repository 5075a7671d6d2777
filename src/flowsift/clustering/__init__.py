"""Distances between encoded flows, and the landmarks that stand for a pool."""
