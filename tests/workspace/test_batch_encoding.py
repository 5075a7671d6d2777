import pytest

from flowsift.datasets import smart_home
from flowsift.errors import InputError
from flowsift.workspace import Settings, create_workspace
from flowsift.workspace.batch import read_answers


def test_accents_are_read_from_unicode_and_never_made_into_a_second_class(tmp_path):
    smart_home.generate(40, seed=0).write_csv(pool := tmp_path / "pool.csv")
    workspace = create_workspace(
        tmp_path / "home", [str(pool)], Settings("random", 0, (), None), {}
    )
    batch, filled = tmp_path / "batch.csv", "flow_id;answer\r\n3;Caméra\r\n"
    for encoding in ("utf-8", "utf-8-sig", "utf-16"):
        batch.write_bytes(filled.encode(encoding))
        assert read_answers(workspace, batch)[0].names.to_list() == ["Caméra"]
    batch.write_bytes(filled.encode("cp1252"))
    with pytest.raises(InputError, match=r"row 2: .* 'CSV UTF-8'"):
        read_answers(workspace, batch)
