"""ATVOSS graphs on the simulated 950."""

import re
import struct
import subprocess
from pathlib import Path

import pytest
import torch

from opgen.sim.cann_build import HOST_HEADERS
from opgen.sim.cann_operator import CallRefused
from opgen.toolchain.compiler import find_compiler

FAULTY_GRAPHS = Path(__file__).with_name("faulty_graphs.cpp")


@pytest.fixture(scope="module")
def graphs(load):
    return load("graphs", "ascend950")


@pytest.fixture(scope="module")
def rsqrt(load, reference):
    return load("rsqrt", "ascend950", include_folders=[reference])


@pytest.mark.parametrize("dtype", [torch.float, torch.half, torch.bfloat16])
@pytest.mark.parametrize("count", [1, 63, 65, 2049, 64 * 16384 + 1])
def test_the_reference_rsqrt(rsqrt, dtype, count):
    x = (torch.rand(count) * 100).to(dtype)
    x[-1] = 0
    assert torch.equal(rsqrt(x).y, (1 / x.double().sqrt().float()).to(dtype))


@pytest.mark.parametrize(
    ("dtype", "count", "cores", "tile", "blocks"),
    [
        # 253,952 B hold 4 float buffers, or 6 where there are casts. A core gets 4 KiB of the narrowest type.
        (torch.float, 1024, 1, 15872, 1),
        (torch.float, 1025, 2, 15872, 2),
        (torch.half, 2048, 1, 10496, 1),
        (torch.float, 64 * 1024 + 1, 64, 15872, 43),  # blocks of 1,536
    ],
)
def test_tiling_is_as_documented(rsqrt, dtype, count, cores, tile, blocks):
    launch = rsqrt(torch.ones(count, dtype=dtype)).launch
    assert (struct.unpack("qii", launch.tiling_data), launch.block_dim) == ((count, cores, tile), blocks)


@pytest.mark.parametrize("graph", ["level_2", "level_0"])
@pytest.mark.parametrize("count", [1, 70, 5000, 64 * 7000 + 3])
def test_a_graph_with_shared_nodes_masks_and_scalars(graphs, graph, count):
    a, b = torch.randn(2, count)
    first, second = graphs(a, b, attributes={"graph": graph}).outputs
    assert torch.equal(first, torch.where(a < b, (a - b) * 3, 2))
    assert torch.equal(second, 0.5 - torch.maximum((a - b) ** 2, a.half().float()))


def test_the_other_functions(graphs):
    a, b = torch.randn(2, 3001) * 3
    first, second = graphs(a, b, attributes={"graph": "gallery"}).outputs
    roots = a.exp().sqrt() / b.clamp(min=2).sqrt()
    fused = roots.log() + torch.where(a < 0, a * 2, a) * b.clamp(max=2)
    torch.testing.assert_close(first, torch.minimum(fused, b.relu()) + (2 / roots) / (1 / (roots / 2)) * 2)
    whole = (a.abs() - 2).floor().int()
    assert torch.equal(second, torch.where(b > 2, 2.0, whole & 6 | ~(whole | 6) & 9))


def test_a_scalar_input_and_an_input_stored_as_it_is(graphs):
    a, b = torch.randn(9000), torch.randn(1)
    first, second = graphs(a, b, attributes={"graph": "scaled"}).outputs
    assert torch.equal(first, a * (b + 3))
    assert torch.equal(second, a)


@pytest.mark.parametrize(
    ("a_shape", "b_shape", "mode"),
    [
        ((), (), 201),
        ((3, 1, 5000), (3, 1, 5000), 201),
        ((1,), (20000,), 201),
        ((300, 1), (1, 77), 1),
        ((2, 1, 3, 1, 2, 1), (5, 1, 2, 1, 3), 2),
        ((9, 1030), (1030,), 102),
    ],
)
def test_broadcasting(graphs, a_shape, b_shape, mode):
    a, b = torch.randn(a_shape), torch.randn(b_shape)
    result = graphs(a, b, attributes={"graph": "broadcast"})
    assert torch.equal(result.outputs[0], a + b)
    assert torch.equal(result.outputs[1], (a + b) * 3)
    assert result.launch.instance == f"graph_op<8, {mode}>"


@pytest.mark.parametrize(
    ("graph", "a_shape", "b_shape", "message"),
    [
        ("level_2", (0,), (0,), "no empty tensor"),
        ("broadcast", (0,), (1,), "no empty tensor"),
        ("level_2", (2, 3), (3,), r"input 1 is \[3\], and the output \[2, 3\]"),
        ("broadcast", (2,), (3,), "does not broadcast"),
        ("broadcast", (2, 1) * 5, (1, 2) * 5, "more than 8 dimensions"),
    ],
)
def test_tiling_refuses_shapes(graphs, graph, a_shape, b_shape, message):
    with pytest.raises(CallRefused, match=message):
        graphs(torch.ones(a_shape), torch.ones(b_shape), attributes={"graph": graph})


def test_one_element_passes_the_shape_check_and_is_read_past_its_end(graphs, fault_of):
    assert "[gm-bounds]" in fault_of(graphs, torch.ones(9), torch.ones(1), attributes={"graph": "level_2"})


def test_a_mistake_is_reported(graphs, fault_of, graphs_mark):
    b = torch.ones(1 if graphs_mark.name == "half_broadcast" else 1000)
    graphs_mark.check(fault_of(graphs, torch.ones(1000), b, attributes={"graph": graphs_mark.name}))


def test_faulty_graphs_do_not_compile():
    options = ["-std=c++17", "-fsyntax-only", "-D__NPU_ARCH__=3510", *(f"-I{path}" for path in HOST_HEADERS)]
    compiler = find_compiler()
    options += ["-ferror-limit=0"] if compiler.is_clang else []
    output = subprocess.run(
        [*compiler.command, *options, FAULTY_GRAPHS], capture_output=True, text=True
    ).stderr
    errors = "\n".join(line for line in output.splitlines() if " error: " in line)
    expected = re.findall(r"// refused: (.*)", FAULTY_GRAPHS.read_text())
    assert len(expected) > 5
    assert [message for message in expected if message not in errors] == []
