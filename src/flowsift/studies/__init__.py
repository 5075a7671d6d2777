"""The published methods, each run by its own protocol and by a leak-free one."""
