"""From a table's columns to the bytes that models see."""

from flowsift.features.encoder import Encoder
from flowsift.features.frames import Flows, as_frame, find_column
from flowsift.features.profile import Profile
from flowsift.features.roles import Column, assign_roles

__all__ = ["Column", "Encoder", "Flows", "Profile", "as_frame", "assign_roles", "find_column"]
