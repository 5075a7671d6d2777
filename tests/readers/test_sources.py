"""Where tables come from: paths, pipes and archives."""

import gzip
import io
import random
import subprocess
import sys
import zipfile

import polars as pl
import pytest
import zstandard
from polars.testing import assert_frame_equal

from flowsift.errors import InputError
from flowsift.readers import read, read_batches, streams

FLOWS = pl.DataFrame({"n": range(300), "host": [f"h{n * 7919 % 1000}" for n in range(300)]})


def written(method):
    buffer = io.BytesIO()
    getattr(FLOWS, method)(buffer)
    return buffer.getvalue()


def zipped(members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


PACKERS = {
    "plain": bytes,
    "gzip": gzip.compress,
    "zstd": zstandard.compress,
    "zstd frames": lambda data: zstandard.compress(data[:99]) + zstandard.compress(data[99:]),
    "zip": lambda data: zipped({"README.txt": "Flows", "__MACOSX/._f": "\0", "d/f": data}),
}


def pipe(monkeypatch, data):
    stream = io.BytesIO(data)
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(stream))
    return stream


@pytest.mark.parametrize("packer", PACKERS)
@pytest.mark.parametrize("method", ["write_csv", "write_ndjson", "write_parquet"])
def test_content_decides_the_format_in_files_and_pipes(tmp_path, monkeypatch, method, packer):
    data = PACKERS[packer](written(method))
    path = tmp_path / "flows [1].xlsx"
    path.write_bytes(data)
    pipe(monkeypatch, data)
    assert_frame_equal(read(path), FLOWS)
    assert_frame_equal(read("-"), FLOWS)


@pytest.mark.parametrize("packer", ["zstd", "zip", "parquet"])
@pytest.mark.parametrize("kept", [0.1, 0.5, 0.999])
def test_a_file_cut_where_nothing_can_be_saved_is_refused(tmp_path, packer, kept):
    data = PACKERS[packer](written("write_csv")) if packer in PACKERS else written("write_parquet")
    (tmp_path / "flows").write_bytes(data[: int(len(data) * kept)])
    with pytest.raises(InputError, match="flows is cut short or damaged"):
        read(tmp_path / "flows")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        (random.Random(0).randbytes(2000), "is a binary file"),
        (bytes(2000), "is a binary file"),
        (b"#separator \\x09\n#fields\tts\tquery\n", "is one of Zeek's logs, but not its conn log"),
        (b"\x0c\xa5\x02\0" + bytes(20), "is nfdump's binary file.* -o csv"),
        (b"\x83\x10\0\x20\xe5\x71\x2d\xcb", "is Argus's binary file.*ra -r"),
        (b"<!DOCTYPE html><p>Sign in, please", "is HTML"),
        (zipped({"README": "none"}), "holds no tables"),
        (gzip.compress(gzip.compress(gzip.compress(gzip.compress(b"a,b")))), "is packed more"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_not_a_table_is_named(tmp_path, content, message):
    (tmp_path / "flows").write_bytes(content)
    with pytest.raises(InputError, match=f"flows {message}"):
        read(tmp_path / "flows")


def test_folders_and_globs_are_read_in_order_without_their_other_files(tmp_path):
    files = {"b/2.csv": "n,m\n2,0", "c.csv": "M,N\n0,3", "a.csv": "n,m\n1,0", "d.csv": "n,m\n"}
    for name, text in (files | {"README.md": "# Hi", ".git/x": "y", "~$a.xlsx": "z"}).items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    for source in (tmp_path, f"{tmp_path}/**", f"{tmp_path}/**/*.csv"):
        assert read(source)["n"].to_list() == [1, 2, 3]
    assert read([tmp_path / "c.csv", tmp_path / "b"])["N"].to_list() == [3, 2]


@pytest.mark.parametrize(
    ("first", "second"), [("n,dur\n1,2", "n,size\n1,2"), ('{"n":1,"dur":2}', '{"n":1,"size":2}')]
)
def test_files_with_other_columns_are_named(tmp_path, first, second):
    (tmp_path / "one").write_text(first)
    (tmp_path / "two").write_text(second)
    with pytest.raises(InputError, match=r"two does not .*one: it lacks 'dur' and adds 'size'"):
        read(tmp_path)


def test_a_source_that_is_not_there_is_named(tmp_path):
    for source, message in [
        (tmp_path / "flows.csv", "no such file"),
        (f"{tmp_path}/*.csv", "no such file"),
        (tmp_path, "holds no tables"),
        ([], "No input"),
        ((tmp_path / "flows.csv").as_uri(), "is a URL"),
    ]:
        with pytest.raises(InputError, match=message):
            read(source)


def test_the_first_batch_comes_before_a_packed_stream_is_read_through(monkeypatch):
    data = gzip.compress(b"a,b\n" + b"1,2.5\n" * 3_000_000, compresslevel=0)
    stream = pipe(monkeypatch, data)
    assert next(read_batches("-")).row(0) == (1, 2.5)
    assert stream.tell() < len(data) / 3


def test_importing_the_readers_loads_no_optional_library():
    code = "import sys, flowsift.readers; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout
    assert "flowsift.readers" in loaded.split()
    assert not {"fastexcel", "zstandard", "numba", "sklearn"} & set(loaded.split())


@pytest.mark.parametrize("packer", ["gzip", "zstd", "zip"])
def test_what_unpacks_to_far_more_than_a_log_would_is_refused(tmp_path, monkeypatch, packer):
    monkeypatch.setattr(streams, "EXPANSION_ALLOWED", 10_000)
    monkeypatch.setattr(streams, "MAX_EXPANSION", 100)
    (tmp_path / "flows").write_bytes(PACKERS[packer](b"a,b\n" + b"1,2\n" * 100_000))
    with pytest.raises(InputError, match="unpacks to over 100 times its size"):
        read(tmp_path / "flows")
