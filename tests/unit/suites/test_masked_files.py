"""Secrets in the files that a job leaves."""

import bz2
import gzip
import io
import json
import lzma
import random
import sys
import tarfile
import zipfile
import zlib
from importlib import import_module
from xml.etree import ElementTree

import pytest

from gpuci.jobs.secrets import Secrets
from gpuci.suites.outputs import FileNews, SuiteOutputs, altered_artifacts

zstd = import_module("compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd")

TOKEN = "made_up_value_0123456789abcdefghijklm"
NOISE = random.Random(1).randbytes(20_000)


def zipped(content, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(file := io.BytesIO(), "w", method) as archive:
        for name, data in {"first": NOISE, "empty": b"", "pkg/second": content}.items():
            archive.writestr(name, data)
    return file.getvalue()


def tarred(content):
    with tarfile.open(fileobj=(file := io.BytesIO()), mode="w") as archive:
        (member := tarfile.TarInfo("member")).size = len(content)
        archive.addfile(member, io.BytesIO(content))
    return file.getvalue()


def sized_lzma(content):
    packed = lzma.compress(content, lzma.FORMAT_ALONE, preset=0)
    return packed[:5] + len(content).to_bytes(8, "little") + packed[13:]


PACKINGS = {
    "program": lambda content: NOISE + content + NOISE,
    "binary at its end": lambda content: content + b" " * 5000 + b"\0",
    "binary from its middle": lambda content: content[:14] + b"\0" + content[14:20],
    "binary with no zero": lambda content: b"\x81\xa3key\xd9" + content,
    "utf-16 with no mark": lambda content: content.decode().encode("utf-16-le"),
    "false utf-16": lambda content: b"\xff\xfe" + content.ljust(100),
    "gz": gzip.compress,
    "second gz": lambda content: gzip.compress(NOISE) + gzip.compress(content),
    "gz, cut off": lambda content: gzip.compress(content + NOISE)[:-100],
    "long gz": lambda content: gzip.compress(bytes(600_000) + content),
    "bz2": bz2.compress,
    "xz": lzma.compress,
    "lzma": lambda content: lzma.compress(content, lzma.FORMAT_ALONE),
    "lzma with its size, in a tar": lambda content: tarred(sized_lzma(content)),
    "zstd in a tar": lambda content: tarred(zstd.compress(content * 9)),
    "zlib": zlib.compress,
    "wheel": zipped,
    "stored zip": lambda content: zipped(content, zipfile.ZIP_STORED),
    "bzip2 zip": lambda content: zipped(content, zipfile.ZIP_BZIP2),
    "tar.gz": lambda content: gzip.compress(tarred(content)),
    "wheel in a tar.xz": lambda content: lzma.compress(tarred(zipped(content))),
}


def receive(folder, content, kind="artifacts", secret=TOKEN, size=1 << 18, name="file"):
    """Returns what was saved, or None, and what was said of it."""
    returns = SuiteOutputs(folder / "job", Secrets(["S"], {"S": secret}))
    returns.hear(FileNews(event="begin", kind=kind, name=name))
    for start in range(0, len(content), size):
        returns.receive(content[start : start + size])
        left_by_a_kill = {path.name for path in folder.rglob("*") if path.is_file()}
        assert left_by_a_kill <= {"altered.jsonl"}
    returns.finish()
    path = folder / "job" / kind / name
    return path.read_bytes() if path.exists() else None, returns


@pytest.mark.parametrize("size", [29, 1 << 18])
@pytest.mark.parametrize("packing", PACKINGS)
def test_a_file_that_cannot_be_masked_is_held_back(tmp_path, packing, size):
    saved, returns = receive(tmp_path, PACKINGS[packing](f"t = {TOKEN}".encode()), size=size)
    assert (saved, altered_artifacts(returns.folder)) == (None, ["file"])
    assert returns.notes[0].startswith("file was held back: it holds a secret")


@pytest.mark.parametrize("packing", PACKINGS)
def test_a_file_with_no_secret_is_kept_as_it_is(tmp_path, packing):
    content = PACKINGS[packing](b"\x1b[0m %41 \r\n made_up")
    saved, returns = receive(tmp_path, content, size=4001)
    assert (saved, returns.notes, altered_artifacts(returns.folder)) == (content, [], [])


@pytest.mark.parametrize("size", [29, 1 << 18])
@pytest.mark.parametrize("spelled", [b"a%2Fb%20%C3%A9", "a\\/b é".encode(), b"dXM6YS9iIMOp"])
def test_an_escaped_secret_is_found_in_a_binary(tmp_path, spelled, size):
    content = NOISE + b"token=" + spelled + NOISE
    assert receive(tmp_path, content, secret="a/b é", size=size)[0] is None


def test_bytes_that_only_look_compressed_hide_nothing(tmp_path):
    decoys = b"\x1f\x8b\x08\x04 PK\x03\x04\0 \x28\xb5\x2f\xfd \xfd7zXZ\0 BZh91AY&SY" + NOISE
    decoys += b"".join(each.to_bytes(4, "little") for each in (93, 513, 0, 0) * 500)
    (tmp_path / "a").mkdir()
    (tmp_path / "b").mkdir()
    assert receive(tmp_path / "a", decoys)[0] == decoys
    assert receive(tmp_path / "b", decoys + gzip.compress(TOKEN.encode() * 2))[0] is None


@pytest.mark.parametrize("encoding", ["utf-8", "latin-1", "utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("secret", [TOKEN, "clé-42"])
def test_text_is_masked(tmp_path, encoding, secret):
    mark = "\ufeff" if "16" in encoding else ""
    content = f"{mark}é {secret}\r\n".encode(encoding)
    saved, returns = receive(tmp_path, content, secret=secret, size=7)
    assert saved.decode(encoding) == f"{mark}é ***\r\n"
    assert returns.notes == ["file had a secret, which was masked"]
    assert altered_artifacts(returns.folder) == ["file"]


def test_text_that_is_too_large_for_memory_is_masked(tmp_path):
    filler = b"a line of a log\n" * 1_100_000
    assert receive(tmp_path, filler + TOKEN.encode())[0] == filler + b"***"


def test_a_binary_output_is_held_back_and_not_damaged(tmp_path):
    saved, returns = receive(tmp_path, NOISE + TOKEN.encode(), "output")
    assert (saved, "held back" in returns.notes[0]) == (None, True)


def nested(depth):
    return gzip.compress(nested(depth - 1)) if depth else b"nothing"


@pytest.mark.parametrize(
    "content",
    [
        b"7z\xbc\xaf\x27\x1c" + NOISE,
        zipped(b"", zipfile.ZIP_LZMA),
        zipped(b"").replace(b"PK\x03\x04\x14\0\0", b"PK\x03\x04\x14\0\x01"),
        nested(9),
        b"LZIP\x01" + NOISE,
    ],
    ids=["7z", "lzma zip", "encrypted zip", "deep", "lzip"],
)
def test_an_archive_that_cannot_be_opened_is_held_back(tmp_path, content):
    saved, returns = receive(tmp_path, content)
    assert (saved, "cannot look for secrets" in returns.notes[0]) == (None, True)


def test_an_archive_that_this_python_cannot_open_is_held_back(tmp_path, monkeypatch):
    content = lzma.compress(b"nothing")
    monkeypatch.setitem(sys.modules, "lzma", None)
    saved, returns = receive(tmp_path, content)
    assert (saved, "lacks lzma" in returns.notes[0]) == (None, True)


def test_a_bomb_is_held_back(tmp_path, monkeypatch):
    monkeypatch.setattr("gpuci.jobs.masking.archives._UNPACKED_BYTES", 1 << 20)
    assert receive(tmp_path, gzip.compress(gzip.compress(bytes(2 << 20))))[0] is None


@pytest.mark.parametrize("secret", ["test", "failure", "a<b&c\"d'", "ends in &", "name"])
def test_a_masked_junit_file_is_still_junit(tmp_path, secret):
    case = ElementTree.SubElement(suite := ElementTree.Element("testsuite"), "testcase", name="n")
    ElementTree.SubElement(case, "failure", message=secret).text = f"({secret})"
    saved, returns = receive(tmp_path, ElementTree.tostring(suite), "junit", secret)
    failure = ElementTree.fromstring(saved).find("testcase[@name='n']/failure")
    assert (failure.get("message"), failure.text) == ("***", "(***)")
    assert [(each.message, each.text) for each in returns.cases] == [("***", "(***)")]


def test_a_secret_in_a_failure_is_masked_whole_however_the_report_arrives(tmp_path):
    content = f"<testsuite><testcase name='n'><failure>{TOKEN}</failure></testcase></testsuite>"
    assert receive(tmp_path, content.encode(), "junit", size=5)[1].cases[0].text == "***"


@pytest.mark.parametrize("secret", ['a"b\\', "12345", "é\n€ made up"])
def test_a_masked_metrics_file_is_still_json(tmp_path, secret):
    metrics = [{"name": f"({secret})", "value": 7, "unit": "ms"}]
    content = json.dumps({"metrics": metrics, "seed": 0.12345}).encode()
    saved, returns = receive(tmp_path, content, "metrics", secret)
    assert json.loads(saved)["metrics"] == [{"name": "(***)", "value": 7, "unit": "ms"}]
    assert ([each.name for each in returns.metrics], b"12345" in saved) == (
        ["(***)"],
        secret != "12345",
    )


def test_files_whose_names_are_masked_alike_stay_apart(tmp_path):
    returns = SuiteOutputs(tmp_path / "job", Secrets(["S"], {"S": TOKEN}))
    for name in (TOKEN, TOKEN[:20]):
        returns.hear(FileNews(event="begin", kind="output", name=name))
        returns.receive(b"%d" % len(name))
    returns.finish()
    saved = {path.name: path.read_text() for path in (tmp_path / "job/output").iterdir()}
    assert saved == {"***": "37", "***.2": "20"}
