"""Random specs, nearly right, so that they get far before anything refuses them.

For a long run: PYTHONPATH=tests python -m support.fuzzing FIRST_SEED COUNT
"""

import ast
import random
import re
import sys
import traceback
from collections import Counter
from contextlib import suppress

import yaml

from opgen.chips import DAV_2201, DAV_3510, find_soc
from opgen.emit.tree import render_tree
from opgen.errors import UsageError
from opgen.export.folder import Recipe, render_folder
from opgen.frontend.library import library
from opgen.project.catalog import catalog
from opgen.project.compile import load_specs, plan_operators
from opgen.project.scaffold import NewOperator, spec_text
from opgen.spec.settings import load_settings
from opgen.spec.source import Source, SpecError
from opgen.styles import AICPU, ATVOSS, REG, SIMT, VECTOR

CATALOG = [path.read_text(encoding="utf-8") for path in catalog().values()]
SETTINGS = "version: 1\npackage: my_ops\nsocs: [ascend910b, ascend950]\n"
SPLINTERS = [
    *"()[]{}:,.*-+/%&|^~<>=!?#'\"\\@`\t\n\0\r\f\x85\u2028\ufeff\uff1a中 ", "\n  ", "->", "None", "if ",
    " else ", "not ", " is ", "x", "x.", "1e999", "9" * 30, "9" * 5000, "def f():", "return ", "lambda: ",
    "torch.", "Tensor", "(a!)", "&a ", "*a", "<<: ", "!!", "!!binary ", "? ", "---\n", "%YAML ", "\\ud800",
    "\\U99999999", "\\0", "²", "\\r", "\u0661", "[0]", "**",
]  # fmt: skip
ARGUMENTS = [
    "Tensor y", "Tensor? b", "Tensor i", "Tensor m", "Tensor(a!) p", "Scalar s", "Scalar? o", "float f",
    "int k", "SymInt n", "int? j", "bool c", "str t", "str? u", "int[] d", "int[1]? e",
    "ScalarType? dtype", "Device? device",
]  # fmt: skip
NUMBER_NAMES = set("sofknjctude")
NUMBERS = (
    "0 1 -1 2 3 -2 0.5 -0.0 1e40 1e-50 64 65 255 2147483648 9223372036854775807 -9223372036854775807 True"
)
ODDITIES = [
    "None", "...", "''", "'tanh'", "'floor'", "'\\ud800'", "b'a'", "1j", "()", "[]", "(0, 1)", "[-1]",
    "(2, -1)", "{}", "math.inf", "math.nan", "torch", "torch.int8", "torch.float16", "torch.bool",
    "x.dtype", "x.shape", "x.device", "x.shape[:-1]", "x.size(-1)", "x.dim()", "x.numel()", "x.T", "sqrt",
    "torch.finfo(x.dtype)", "index(0)", "torch.iinfo(x.dtype).max", "arange(3)", "x.chunk(2)", "x.max(0)",
    "x.unbind(0)", "f'{x}'", "(w := x)",
]  # fmt: skip
# In a form, T is a tensor, N a plain number, D a dimension and C a condition.
FORMS = {
    "T": [
        *(f"(T {op} {right})" for op in "+ - * / // % ** & | ^ << < ==".split() for right in "TN"),
        *"-T ~T T.long() T.half() T.bool() T.to(T) T.type_as(T) T.to(torch.int8) T.new_full((N,),N)".split(),
        *"T[N] T[N:N] T[...,N::2] T[None,:N] T[T.long()] T.chunk(2,D)[D]".split(),
        *"T.max(D).indices T.view(N,-1)".split(),
        *"cat((T,T),D) stack([T,T],D) where(T>N,T,N) (T+index(D)) (T*arange(N)) T.expand(*T.shape)".split(),
        "(T if C else T)",
    ],
    "N": [
        *(f"(N {op} N)" for op in "+ - * / // % ** & <<".split()),
        *"-N int(N) float(N) abs(N) math.sqrt(N) max(N,N) T.size(D) T.shape[D] T.dim() T.numel()".split(),
        *["torch.finfo(T.dtype).eps", "(N if C else N)", "len(T.shape[N:])"],
    ],
    "D": ["0", "-1", "1", "N"],
    "C": ["N < N", "N == N", "not C", "(C or C)", "N is None", "N in (N, N)", "T.dtype == T.dtype", "N"],
}
STATEMENTS = [
    "h = T", "h = T", "h, g = T.chunk(2, D)", "h, *g = T, T, N", "h += N", "T", "h: int = T", "assert C",
    "if C:\n  x = T", "if C:\n  return T", "if C:\n  raise ValueError('')",
    "def g(v, w=N):\n  return v * w\nh = g(T)",
]  # fmt: skip
TENSOR_PARAMETERS = "input other end tensor1 tensor2 weight bias target mask condition".split()
DTYPES = [["float32"], ["float16", "bfloat16"], ["float32", "int32"], ["int64", "int8", "bool"], ["uint8"]]
FUNCTIONS = [function for name, function in library().items() if not name.startswith("_")]


class Writer(random.Random):
    def expression(self, names, depth, kind="T"):
        """Mostly of the kind that is asked for."""
        chance = self.random()
        if chance < 0.04:
            return self.choice([*names, *ODDITIES])
        if chance < 0.06:
            kind = self.choice("TNC")
        if kind in "TN" and (depth <= 0 or chance < 0.2):
            own = [name for name in names if (name in NUMBER_NAMES) == (kind == "N")]
            return self.choice(self.choice([own or ["1"], NUMBERS.split() if kind == "N" else ["x"]]))
        form = self.call() if kind == "T" and chance < 0.6 else self.choice(FORMS[kind])
        return self.filled(form, names, depth - 1)

    def call(self):
        function = self.choice(FUNCTIONS)
        signature = function.definition.args
        required = len(signature.args) - len(signature.defaults)
        kinds = {
            name: "T" if name in TENSOR_PARAMETERS else "D" if "dim" in name else "N"
            for name in function.parameters
        }
        values = [*list(kinds.values())[:required], *"N" * self.randrange(3) * bool(signature.vararg)]
        values += [f"{name}={kinds[name]}" for name in function.parameters[required:] if self.random() < 0.4]
        return f"{function.name}({', '.join(values)})"

    def filled(self, form, names, depth):
        return re.sub(
            r"\b[TNDC]\b", lambda hole: self.expression(names, depth - (hole[0] != "T"), hole[0]), form
        )

    def invented(self):
        arguments = ["Tensor x", *self.sample(ARGUMENTS, self.randrange(4))]
        names = [argument.split()[1] for argument in arguments]
        lines = [self.filled(self.choice(STATEMENTS), names, 1) for _ in range(self.choice([0, 0, 0, 1, 2]))]
        usable = names + ["h"] * any("h = " in line for line in lines)
        count = self.choice([1, 1, 1, 2])
        lines += [self.filled(self.choice(["p.copy_(T)", "p *= T"]), usable, 1)] * ("p" in names)
        lines.append("return " + ", ".join(self.expression(usable, self.randint(1, 3)) for _ in range(count)))
        keys = {
            "schema": f"op({', '.join(arguments)}) -> ({', '.join(['Tensor'] * count)})",
            "dtypes": self.choice(DTYPES),
            "compute": "\n".join(lines),
            "arg_dtypes": {name: [dtype] for name, dtype in (("i", "int64"), ("m", "bool")) if name in names},
        }
        return yaml.safe_dump(keys | self.options(names))

    def options(self, names):
        options = {
            "checks": [self.expression(names, 2, "C")],
            "shape": [self.expression(names, 1, "N") for _ in range(self.randrange(3))],
            "shapes": {
                "x": self.sample(["...", "N", "2*N+1", "N-M", "0", self.expression(names, 1, "N")], 2)
            },
            "backward": self.choice(["none", {"x": self.expression([*names, "grad", "result"], 2)}]),
            "variants": self.sample(["out", "inplace", "scalar"], 2),
            "precision": "fast",
            "tiling": {
                self.choice(["tile_elems", "buffers", "max_cores"]): self.choice([1, 3, 7, 100, 20000]),
                "policy": self.choice(["auto", "auto", "rows", "reduce", "elementwise", "generator"]),
            },
        }
        return {key: value for key, value in options.items() if self.random() < 0.08}

    def altered(self):
        """A spec of the catalog, with one part of its formula replaced."""
        keys = yaml.safe_load(self.choice(CATALOG))
        tree = ast.parse(str(keys["compute"]))
        names = [node.id for node in ast.walk(tree) if isinstance(node, ast.Name)] or ["x"]
        if leaves := [node for node in ast.walk(tree) if isinstance(node, ast.Name | ast.Constant)]:
            leaf = self.choice(leaves)
            leaf.id, leaf.__class__ = (
                self.expression(names, self.randrange(2), "T" if type(leaf) is ast.Name else "N"),
                ast.Name,
            )
        options = {key: value for key, value in self.options(names).items() if key != "shapes"}
        return yaml.safe_dump(keys | options | {"compute": ast.unparse(tree)})

    def damaged(self, text):
        for _ in range(self.randint(1, 3)):
            at = self.randrange(len(text) + 1)
            text = text[:at] + self.choice(SPLINTERS) + text[at + self.randrange(4) :]
        return text

    def case(self):
        """What reads it, and the text."""
        kind = self.choices(["invented", "altered", "damaged", "settings", "new"], [50, 20, 20, 3, 7])[0]
        if kind == "settings":
            return kind, self.damaged(SETTINGS)
        if kind == "new":
            formula = self.expression(["x", "y"], 2)
            return kind, self.damaged(formula) if self.random() < 0.3 else formula
        return "spec", self.damaged(self.choice(CATALOG)) if kind == "damaged" else getattr(self, kind)()


def _compile(text, seed):
    arch, style = [(DAV_2201, VECTOR), (DAV_3510, REG), (DAV_3510, SIMT)][seed % 3]
    problems = []
    planned = plan_operators(load_specs([Source("op.yaml", text)], problems), [arch], problems, style)
    files = render_tree("ops", [arch], planned)
    assert "".join(files.values()).encode()
    compile(files["ops/__init__.py"], "__init__.py", "exec")
    recipe = Recipe(find_soc("ascend950"), ([style, ATVOSS, AICPU, style][seed % 4],))
    with suppress(SpecError):
        for entry in planned:
            render_folder(entry.operator, "ops", recipe)


def attempt(seed):
    """Whether the case is accepted. It raises unless the case is accepted or refused at a line."""
    kind, text = Writer(seed).case()
    try:
        if kind == "settings":
            load_settings(Source("opgen.yaml", text))
        else:
            _compile(spec_text(NewOperator("op", text)) if kind == "new" else text, seed)
    except UsageError as error:
        assert isinstance(error, SpecError) and error.problems and str(error).encode()
        return False
    except Exception as error:
        error.add_note(f"seed {seed}, {kind}:\n{text[:1000]!a}")
        raise
    return True


if __name__ == "__main__":
    first, count = map(int, sys.argv[1:])
    outcomes = Counter()
    for seed in range(first, first + count):
        try:
            outcomes["accepted" if attempt(seed) else "refused"] += 1
        except Exception as error:
            place = str(traceback.extract_tb(error.__traceback__)[-1])
            outcomes[place] += 1
            if outcomes[place] == 1:
                traceback.print_exception(error, limit=-3, file=sys.stdout)
    print(*(f"{number:7} {outcome}" for outcome, number in outcomes.most_common()), sep="\n")
    sys.exit(bool(outcomes.keys() - {"accepted", "refused"}))
