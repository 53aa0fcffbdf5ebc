"""A decoder layer outside its products and attention: fused, and with one generated operator for each step.

python benchmarks/layer_speed.py [--soc ascend950] [--folder DIR]

The layers have the sizes of SmolLM2-135M and distilgpt2, in float32. A layer costs what a model of two
takes more than a model of one. All times are modelled. `estimated` is the saving that `opgen fuse` prints.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from opgen.cli.text_table import table

CALLS = [(1, 1), (1, 128), (4, 512)]  # sequences, and tokens in each
FROM_CATALOG = ["mul", "neg", "square", "mean", "rsqrt", "silu", "tanh", "layer_norm"]
FROM_FORMULAS = {"add": "a + b", "cube": "x ** 3", "join": "torch.cat((a, b), -1)"}


def model_of(family, layers):
    from transformers import AutoModel, GPT2Config, LlamaConfig

    if family == "gpt2":
        return AutoModel.from_config(GPT2Config(n_layer=layers, use_cache=False)).eval()
    heads = {"num_attention_heads": 9, "num_key_value_heads": 3}
    sizes = {"vocab_size": 256, "hidden_size": 576, "intermediate_size": 1536}
    return AutoModel.from_config(
        LlamaConfig(num_hidden_layers=layers, use_cache=False, **heads, **sizes)
    ).eval()


def example():
    """For `opgen fuse`, which calls it with no arguments."""
    import torch

    family, layers, *shape = os.environ["EXAMPLE"].split()
    return model_of(family, int(layers)), (torch.zeros([*map(int, shape)], dtype=torch.long),)


def measure():
    """Under `opgen run --profile`."""
    import ascend_ops
    import torch

    single = [*FROM_CATALOG, *FROM_FORMULAS]
    fused = [path.stem for path in Path("op_specs").glob("*.yaml") if path.stem not in single]
    found = {}
    with Path(os.environ["OPGEN_SIM_PROFILE"]).open() as profile, torch.no_grad():
        for family in ("llama", "gpt2"):
            for layers in (1, 2):
                model = model_of(family, layers).npu()
                for way, only in (("apart", single), ("fused", fused)):
                    for shape in CALLS:
                        torch.compiler.reset()
                        compiled = torch.compile(model, backend=ascend_ops.backend, options={"only": only})
                        compiled(torch.zeros(shape, dtype=torch.long).npu())
                        torch.npu.synchronize()
                        times = [each["modelled_us"] for each in map(json.loads, profile) if "kernel" in each]
                        found[f"{family} {layers} {shape[0]} {shape[1]} {way}"] = len(times), sum(times)
    Path("measured.json").write_text(json.dumps(found))


def main(folder, soc):
    def opgen(*words, example=""):
        command, env = [sys.executable, "-m", "opgen", *words], os.environ | {"EXAMPLE": example}
        return subprocess.run(command, cwd=folder, env=env, check=True, stdout=subprocess.PIPE).stdout

    shutil.copy(__file__, folder)
    if not (folder / "op_specs").exists():
        for family in ("llama", "gpt2"):
            opgen("fuse", "layer_speed:example", "--write", example=f"{family} 2 4 512")
        opgen("new", *FROM_CATALOG, "--dtypes", "float32")
        for name, formula in FROM_FORMULAS.items():
            opgen("new", name, "--compute", formula, "--dtypes", "float32")
        with (folder / "op_specs/add.yaml").open("a") as spec:
            spec.write("variants: [scalar]\n")
    opgen("run", "--soc", soc, "--profile", "profile.json", "--", "python", "layer_speed.py", "--measure")
    measured, rows = json.loads((folder / "measured.json").read_text()), []
    for family in ("llama", "gpt2"):
        for batch, tokens in CALLS:
            calls = [f"{family} {layers} {batch} {tokens}" for layers in (1, 2)]
            (apart, apart_us), (fused, fused_us) = (
                [b - a for a, b in zip(*(measured[f"{call} {way}"] for call in calls), strict=True)]
                for way in ("apart", "fused")
            )
            reports = [opgen("fuse", "layer_speed:example", "--json", "--soc", soc, example=c) for c in calls]
            one, two = (sum(op["modelled_us_saved"] for op in json.loads(r)["operators"]) for r in reports)
            times = (f"{each:.1f}" for each in (apart_us, fused_us))
            ratios = f"{fused / apart:.2f}", f"{fused_us / apart_us:.2f}"
            saved = f"{apart_us - fused_us:.1f}", f"{two - one:.1f}"
            rows.append([family, f"{batch} x {tokens}", str(apart), str(fused), *times, *ratios, *saved])
    titles = "layer,tokens,launches apart,fused,us apart,fused,of launches,of time,us saved,estimated"
    print(table(titles.split(","), rows, right=range(2, 10)))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--soc", default="ascend910b")
    parser.add_argument("--folder", type=Path, help="keep the project here, for the next run")
    parser.add_argument("--measure", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.measure:
        measure()
    else:
        with tempfile.TemporaryDirectory() as scratch:
            (folder := options.folder or Path(scratch)).mkdir(exist_ok=True)
            main(folder.resolve(), options.soc)
