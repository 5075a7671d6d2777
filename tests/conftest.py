import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared():
    """The folder of real data, named by FLOWSIFT_SHARED."""
    folder = os.environ.get("FLOWSIFT_SHARED")
    if not folder or not Path(folder, "data").is_dir():
        pytest.skip("set FLOWSIFT_SHARED to the folder that holds data/ and formats/")
    return Path(folder)
