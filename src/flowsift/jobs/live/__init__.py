"""Input that does not end: a log that a sensor is writing, or a slow pipe."""
