"""The two commands, from a spec to their reports."""

import json
import re
from html.parser import HTMLParser
from itertools import pairwise

import pytest

from opgen.cli.explaining import show

# The tile is far too small, so that there is something to tune.
SPEC = """\
schema: 'gate(Tensor x, Tensor y, str note="") -> Tensor'\r
dtypes: [float16]\r
backward: none\r
tiling:  # by hand\r
  max_cores: 2\r
  tile_elems: 1024\r
compute: log(x) * y\r
"""
SPECS = {"gate": SPEC}
MARKUP = "</script><img>"
ELEMENTS = 64 * 1024


@pytest.fixture(scope="module")
def explained(project):
    options = ["--shape", "64x1024", "--arg", f"note={MARKUP}", "--html", "out/a.html", "--trace", "a.json"]
    return json.loads(project.run("-m", "opgen", "explain", "gate", "--json", *options).stdout)


def test_the_tiling_is_the_specs(explained, project):
    (launch,) = explained["launches"]
    share = {"blocks": 1, "read_bytes": 2 * ELEMENTS, "written_bytes": ELEMENTS}
    assert launch["core_split"] == [{"cores": [0, 1], **share, "end_us": explained["modelled_us"]}]
    copies = [(c["tensor"], c["direction"], c["copies"], c["largest_elements"]) for c in launch["copies"]]
    assert copies == [("x", "in", 32, 1024), ("y", "in", 32, 1024), ("result", "out", 32, 1024)]
    assert launch["tiling_key"] == {"name": "kFloat16", "value": 0}
    assert explained["moved_bytes"] == explained["ideal_bytes"] == 6 * ELEMENTS
    assert sum(line["calls"] for line in launch["instructions"] if "AscendC::Ln(" in line["code"]) == 64
    assert not (project.root / "generated").exists()


def test_values_are_in_the_domain(explained):
    assert explained["values"]["x"][0] > 0


def test_two_cores_are_far_from_the_roofline(explained):
    roofline = explained["roofline"]
    assert roofline["least_us"] == max(roofline["memory_us"], roofline["vector_us"])
    assert roofline["distance"] == pytest.approx(explained["modelled_us"] / roofline["least_us"], rel=0.01)
    assert roofline["distance"] > 48 / 2 and explained["bound"] != "launch"


def test_the_ub_map_names_every_tensor(explained):
    ub = explained["launches"][0]["ub"]
    assert all(a["address"] + a["bytes"] == b["address"] for a, b in pairwise(ub["parts"]))
    assert sum(part["bytes"] for part in ub["parts"]) == ub["bytes"]
    held = [(p["holds"], p["bytes"]) for p in ub["parts"] if p["role"] in ("input", "result")]
    assert sorted(held) == sorted(2 * [("x", 2048), ("y", 2048), ("result", 2048)])
    temporaries = {part["holds"]: part["bytes"] for part in ub["parts"] if part["role"] == "temporary"}
    assert temporaries["x converted"] == temporaries["y converted"] == 4096


def test_the_terminal_shows_each_part(explained, capsys):
    show(explained)
    text = capsys.readouterr().out
    assert f"{explained['modelled_us']:.2f} us, modelled" in text
    for line in (
        r"tiling key +0 \(kFloat16\)",
        "Core split: 2 of 48",
        "2,048 +input y +VECIN",
        "Ln +vector +32 ",
    ):
        assert re.search(line, text), line


def test_the_page_stands_alone_and_keeps_text_as_text(explained, project):
    tags, texts = [], []
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.append((tag, dict(attributes)))
    parser.handle_data = texts.append
    parser.feed((project.root / "out/a.html").read_text(encoding="utf-8"))
    assert [tag for tag, attributes in tags if tag == "img" or {"src", "href"} & attributes.keys()] == []
    assert explained["call"] in texts and MARKUP in explained["call"]
    assert {"result", "x", "y"} <= set(texts) and {"canvas", "circle"} <= {tag for tag, _ in tags}
    (timeline,) = json.loads(next(text for text in texts if '"lanes"' in text))
    assert sum(len(lane["events"]) for lane in timeline["lanes"]) == len(explained["launches"][0]["timeline"])


def test_the_trace_has_each_pipes_events_in_turn(explained, project):
    events = json.loads((project.root / "a.json").read_text())["traceEvents"]
    threads = {(e["pid"], e["tid"]): e["args"]["name"] for e in events if e["name"] == "thread_name"}
    spans = [e for e in events if e["ph"] == "X" and threads.get((e["pid"], e["tid"])) == "copy in"]
    first_core = sorted((e["ts"], e["dur"]) for e in spans if e["pid"] == spans[0]["pid"])
    assert len(first_core) == 64 and len(spans) == 128
    assert all(start + time <= later + 1e-3 for (start, time), (later, _) in pairwise(first_core))
    assert sum(first_core[-1]) < explained["modelled_us"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("explain gat", "did you mean 'gate'"),
        ("explain gate --shape 4 --shape 8", "explain takes one call"),
        ("explain gate --kernel aicpu", "cannot be timed"),
        ("tune gate --keep buffer", "did you mean 'buffers'"),
    ],
)
def test_bad_usage(project, arguments, message):
    assert message in project.run("-m", "opgen", *arguments.split(), status=2).stderr


def test_tune_writes_a_quicker_tiling_and_holds_what_it_is_told_to(explained, project):
    options = ["--shape", "64x1024", "--shape", "4K", "--keep", "max_cores", "--write", "--json"]
    tuned = json.loads(project.run("-m", "opgen", "tune", "gate", *options).stdout)
    times = {json.dumps(each["tiling"]): each["us"] for each in tuned["candidates"]}
    # The spec's tiling is timed as it is really built.
    assert times[json.dumps(tuned["current"])][0] == explained["modelled_us"]
    assert times[json.dumps(tuned["offer"])][0] < 0.7 * explained["modelled_us"]
    assert tuned["times"] == "modelled" and tuned["written"] and tuned["offer"]["max_cores"] == 2
    assert all(
        each["tiling"].get("tile_elems", 0) < 16384 for each in tuned["candidates"]
    )  # too large for UB

    lines = (project.root / "op_specs/gate.yaml").read_bytes().decode().split("\r\n")
    assert [line for line in lines if line[:1] != " "] == [
        line for line in SPEC.split("\r\n") if line[:1] != " "
    ]
    assert {line for line in lines if line[:1] == " "} == {f"  {k}: {v}" for k, v in tuned["offer"].items()}
