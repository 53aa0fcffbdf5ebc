"""`opgen tune --write` changes the tiling, and nothing else in the file."""

import codecs
import errno
import itertools
import re
from pathlib import Path

import pytest

from opgen.errors import OpgenError
from opgen.spec.load import load_spec
from opgen.spec.source import Source
from opgen.speed.search import Choices
from opgen.speed.spec_edit import with_tiling, write_tiling

HEAD = 'schema: "op(Tensor x) -> Tensor"  # 平方\ndtypes: [float32]  # only\n'
TAIL = "# the formula\ncompute: |\n  x * x"
CORES = Choices(max_cores=8)
EDITS = {
    "absent": ("", CORES, "tiling:\n  max_cores: 8\n"),
    "empty": ("tiling:  # later\n", CORES, "tiling: {max_cores: 8}  # later\n"),
    "null": ("tiling: ~\n", CORES, "tiling: {max_cores: 8}\n"),
    "block": (
        "tiling:\n    # why\n    max_cores: 4  # few\n    buffers: 3\n    policy: auto\n",
        Choices(max_cores=8, tile_elems=64),
        "tiling:\n    # why\n    max_cores: 8  # few\n    policy: auto\n    tile_elems: 64\n",
    ),
    "a removed key's comment": (
        "tiling:\n  buffers: 3  # three\n",
        CORES,
        "tiling:\n  # three\n  max_cores: 8\n",
    ),
    "flow": (
        "tiling: {buffers: 3, policy: auto, tile_elems: 64}  # mine\n",
        CORES,
        "tiling: {policy: auto, max_cores: 8}  # mine\n",
    ),
    "flow over lines": (
        "tiling: {\n  buffers: 3,  # a, b\n  max_cores: 2,\n}\n",
        CORES,
        "tiling: {\n  # a, b\n  max_cores: 8,\n}\n",
    ),
    "all removed": ("tiling:\n  buffers: 3\n  max_cores: 2\n", Choices(), ""),
    "all removed from flow": ("tiling: {buffers: 3}\n", Choices(), ""),
    "the policy stays": ("tiling: {policy: auto, buffers: 3}\n", Choices(), "tiling: {policy: auto}\n"),
    "an equal value keeps its spelling": (
        "tiling: {tile_elems: 4_096}\n",
        Choices(max_cores=8, tile_elems=4096),
        "tiling: {tile_elems: 4_096, max_cores: 8}\n",
    ),
    "an anchored mapping": ("tiling: &t\n  max_cores: 4\n", CORES, "tiling: &t\n  max_cores: 8\n"),
    "an anchor that others use": (
        "tiling: {max_cores: &n 4}\ntest: {shapes: [[*n, *n]]}\n",
        CORES,
        "tiling: {max_cores: 8}\ntest: {shapes: [[4, 4]]}\n",
    ),
    "an alias": (
        "test: {shapes: [[&n 4]]}\ntiling: {max_cores: *n, buffers: *n}\n",
        Choices(max_cores=8, buffers=4),
        "test: {shapes: [[&n 4]]}\ntiling: {max_cores: 8, buffers: *n}\n",
    ),
    "a merge is overridden": (
        "tiling:\n  <<: {max_cores: 4, policy: auto}\n",
        CORES,
        "tiling:\n  <<: {max_cores: 4, policy: auto}\n  max_cores: 8\n",
    ),
    "a merge that brings too much": (
        "tiling:\n  <<: {buffers: 4, policy: auto}\n",
        CORES,
        "tiling:\n  policy: auto\n  max_cores: 8\n",
    ),
    "merged in from the top": (
        "<<: {tiling: {buffers: 4}}\n",
        Choices(),
        "tiling: {}\n<<: {tiling: {buffers: 4}}\n",
    ),
    "an alias of a mapping": (
        "<<: {tiling: &t {policy: auto}}\ntiling: *t\n",
        CORES,
        "<<: {tiling: &t {policy: auto}}\ntiling: {policy: auto, max_cores: 8}\n",
    ),
}


def choices_in(text):
    problems = []
    spec = load_spec(Source("op.yaml", text), problems)
    assert problems == []
    return Choices.of(spec)


@pytest.mark.parametrize(("before", "choices", "after"), EDITS.values(), ids=EDITS)
def test_edit(before, choices, after):
    edited = with_tiling(HEAD + before + TAIL, choices)
    assert edited == HEAD + after + TAIL
    assert choices_in(edited) == choices


@pytest.mark.parametrize("before", [edit[0] for edit in EDITS.values()], ids=EDITS)
@pytest.mark.parametrize("layout", ["{head}{tiling}\ncompute: x", "{head}compute: x\n{tiling}"])
def test_any_choices_can_be_written_and_no_comment_is_lost(before, layout):
    text = layout.format(head=HEAD, tiling=before.rstrip())
    for values in itertools.product([None, 4], [None, 2], [None, 3], [None]):
        edited = with_tiling(text, Choices(*values))
        assert choices_in(edited) == Choices(*values)
        assert re.findall("#.*", edited) == re.findall("#.*", text)


def test_a_spec_in_json_stays_json():
    text = '{"schema": "op(Tensor x) -> Tensor", "dtypes": ["float32"], "compute": "x"}'
    assert with_tiling(text, CORES) == text.replace('"compute"', '"tiling": {"max_cores": 8}, "compute"')


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    ("mark", "encoding"),
    [
        (b"", "utf-8"),
        (codecs.BOM_UTF8, "utf-8"),
        (codecs.BOM_UTF16_LE, "utf-16-le"),
        (codecs.BOM_UTF16_BE, "utf-16-be"),
    ],
)
def test_the_encoding_and_line_ends_stay(tmp_path, mark, encoding, line_end):
    def saved(tiling):
        return mark + (tiling + HEAD + TAIL).replace("\n", line_end).encode(encoding)

    path = tmp_path / "op.yaml"
    path.write_bytes(saved("tiling:\n  buffers: 3\n  policy: auto\n"))
    write_tiling(path, "op.yaml", CORES)
    assert path.read_bytes() == saved("tiling:\n  policy: auto\n  max_cores: 8\n")


def test_a_link_and_the_mode_stay(tmp_path):
    target, link = tmp_path / "shared.yaml", tmp_path / "op.yaml"
    target.write_text(HEAD + TAIL, encoding="utf-8")
    target.chmod(0o640)
    link.symlink_to(target)
    write_tiling(link, "op.yaml", CORES)
    assert link.is_symlink() and target.stat().st_mode & 0o777 == 0o640
    assert choices_in(target.read_text(encoding="utf-8")) == CORES


def test_a_full_disk_leaves_the_old_spec(tmp_path, monkeypatch):
    def write_half(path, data):
        with path.open("wb") as file:
            file.write(data[: len(data) // 2])
        raise OSError(errno.ENOSPC, "No space left on device")

    path = tmp_path / "op.yaml"
    path.write_text(HEAD + TAIL, encoding="utf-8")
    monkeypatch.setattr(Path, "write_bytes", write_half)
    with pytest.raises(OSError, match="No space"):
        write_tiling(path, "op.yaml", CORES)
    assert [file.read_text(encoding="utf-8") for file in tmp_path.iterdir()] == [HEAD + TAIL]


@pytest.mark.parametrize(
    ("text", "mode", "message"),
    [
        (HEAD + TAIL, 0o444, "is read-only"),
        (HEAD + "tiling:\n  ? buffers\n  : 3\n" + TAIL, 0o644, "cannot edit safely"),
    ],
)
def test_what_cannot_be_edited_is_left_as_it_is(tmp_path, text, mode, message):
    path = tmp_path / "op.yaml"
    path.write_text(text, encoding="utf-8")
    path.chmod(mode)
    with pytest.raises(OpgenError, match=f"{message}.*by hand: {{max_cores: 8}}"):
        write_tiling(path, "op.yaml", CORES)
    assert path.read_text(encoding="utf-8") == text
