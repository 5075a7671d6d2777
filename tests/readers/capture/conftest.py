import warnings

import pytest

from flowsift.errors import InputWarning
from flowsift.readers import read

collect_ignore = ["fuzz.py"]  # a script


@pytest.fixture
def flows_of(tmp_path):
    """Reads a capture's bytes. A warning that the test does not expect fails it."""

    def reading(capture, name="traffic"):
        (tmp_path / name).write_bytes(capture)
        return read(tmp_path / name)

    with warnings.catch_warnings():
        warnings.simplefilter("error", InputWarning)
        yield reading
