"""Each sensor's columns in the flow schema, whichever kind of file they came in."""

from collections.abc import Iterable, Iterator, Sequence

from flowsift.datasets import recognise
from flowsift.datasets.public import IOT_23
from flowsift.readers.batch import Batch, Request
from flowsift.readers.sensors import argus, cicflowmeter, flow_table, nfdump, zeek
from flowsift.readers.sensors.fields import Sensor

_SENSORS: tuple[type[Sensor], ...] = (
    flow_table.FlowTable,
    zeek.Zeek,
    nfdump.Nfdump,
    argus.Argus,
    cicflowmeter.CicFlowMeter,
)


def wrote(names: Sequence[str]) -> bool:
    """Whether some sensor writes a table with these columns."""
    return any(sensor.wrote(names) for sensor in _SENSORS)


class Translator:
    """Translates one file's batches if a sensor wrote it, and lets any other table's through."""

    def __init__(self, request: Request) -> None:
        self._request = request
        self._sensor: Sensor | None = None

    @property
    def joins_rows(self) -> bool:
        return isinstance(self._sensor, nfdump.Nfdump)

    def translated(self, batches: Iterable[Batch]) -> Iterator[Batch]:
        """The batches that have rows."""
        for batch in batches:
            if not batch.frame.height:
                continue
            if not batch.settled:
                self._sensor = self._sensor or self._sensor_of(batch.frame.columns)
            flows = self._sensor.flows(batch) if self._sensor else batch
            if flows.frame.height:
                yield flows
        if self._sensor:
            yield from self._sensor.held_back()

    def _sensor_of(self, names: list[str]) -> Sensor | None:
        # Several public datasets began as a sensor's output, and are used as they are published.
        if recognise(names) not in (None, IOT_23):
            return None
        return next((sensor(self._request) for sensor in _SENSORS if sensor.wrote(names)), None)
