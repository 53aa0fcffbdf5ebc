"""`opgen explain` names the line behind each launch of a call that has several."""

import json

from opgen.speed import wording

SPECS = {
    "scaled": """\
schema: "scaled(Tensor x) -> Tensor"
dtypes: [float32]
shapes: {x: [R, C]}
backward: none
compute: |
  h = x / x.abs().amax(-1)[:, None]
  spread = h.sum(0, keepdim=True)
  return (h * spread).sum(-1)
"""
}


def test_a_stored_reduction_and_its_merge(project):
    explained = project.run("-m", "opgen", "explain", "scaled", "--shape", "16384x256", "--json")
    causes = [wording.causes(launch) for launch in json.loads(explained.stdout)["launches"]]
    across = "reduces over other dimensions or another shape than what reads it, so it is stored first"
    assert causes == [
        [f"op_specs/scaled.yaml:6:11: `x.abs().amax(-1)` {across}"],
        [f"op_specs/scaled.yaml:7:12: `h.sum(0, keepdim=True)` {across}"],
        [
            "op_specs/scaled.yaml:7:12: `h.sum(0, keepdim=True)` is shared among the cores, "
            "whose partial results this launch merges"
        ],
        ["op_specs/scaled.yaml:8:10: `(h * spread).sum(-1)` is a result"],
    ]
