"""Flows with lasting ids, and their summary."""

from flowsift.pool.pool import Pool
from flowsift.pool.segments import FrameSegment, ParquetSegment, Segment
from flowsift.pool.summary import Summary
from flowsift.pool.table import Table

__all__ = ["FrameSegment", "ParquetSegment", "Pool", "Segment", "Summary", "Table"]
