"""The detector, and its file."""

from flowsift.detection.detector import Detector, load

__all__ = ["Detector", "load"]
