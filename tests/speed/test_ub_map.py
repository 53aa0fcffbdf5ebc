"""Naming the parts of UB."""

from opgen.speed.ub_map import ub_parts


def parts(buffers, copies=(), written=()):
    detail = {
        "buffers": [
            {"address": at, "bytes": size, "position": "VECIN", "kind": "queue", "file": "", "line": 1}
            for at, size in buffers
        ],
        "copies": [
            {"pipe": pipe, "ub_address": at, "ub_bytes": size, "gm_address": name}
            for pipe, at, size, name in copies
        ],
        "written": [{"address": at, "bytes": size, "name": name, "source": -1} for at, size, name in written],
    }
    found = ub_parts(detail, lambda name: name, lambda record: (record["name"], ""))
    return [(part.address, part.bytes, part.role, part.holds) for part in found]


def test_a_buffer_is_divided_among_its_tensors():
    copies = [("mte2", 0, 500, "x"), ("mte2", 512, 256, "y")]
    assert parts([(0, 1024), (2048, 64)], copies, [(512, 256, "t0")]) == [
        (0, 512, "input", "x"),
        (512, 256, "input", "y"),
        (768, 256, "idle", ""),
        (1024, 1024, "idle", ""),
        (2048, 64, "idle", ""),
    ]


def test_rows_are_one_part_and_planes_are_not():
    rows = [("mte3", at, 40, "out") for at in (0, 64, 128)]
    planes = [(256, 256, "from Cast"), (512, 256, "from Cast"), (544, 32, "t1")]
    strips = [(1024 + 32 * row, 32, "from Mul") for row in range(32)]
    assert [part for part in parts([(0, 2048)], rows, planes + strips) if part[2] != "idle"] == [
        (0, 192, "result", "out"),
        (256, 256, "temporary", "from Cast"),
        (512, 256, "temporary", "from Cast"),
        (1024, 1024, "temporary", "from Mul"),
    ]


def test_a_full_record_leaves_the_rest_in_doubt():
    rows = [("mte2", 32 * row, 32, "x") for row in range(256)]
    assert parts([(0, 16384)], rows) == [(0, 8192, "input", "x"), (8192, 8192, "idle", "or not recorded")]


def test_bytes_that_two_tensors_share_name_both():
    assert parts([(0, 64)], [("mte3", 0, 64, "out"), ("mte2", 0, 32, "x")]) == [(0, 64, "input", "x, out")]
