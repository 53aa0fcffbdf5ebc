"""Seeded formulas in plain PyTorch that compose views, joins, lookups, broadcasts, reductions and writes.

Each line is run as it is drawn, so that the next can suit the shapes so far. Sizes are mostly left to the
call, and every argument but the first is shaped after a local. So a formula also runs in other shapes.
"""

import math
import random
import re
from dataclasses import dataclass, field

import torch
import torch.nn.functional as F

NAMES = {"torch": torch, "F": F, "math": math}
_MOST_ELEMENTS = 1500
_MOST_DIMENSIONS = 5
_MOST_PARTNERS = 3

# What a local is to a written argument: nothing, a view, or a view for some strides and a copy for others.
COPY, VIEW, EITHER = range(3)


@dataclass(frozen=True)
class Argument:
    """Its sizes are those of the local `like`, at these dimensions. None stands for a size of 1."""

    name: str
    like: str = ""
    dims: tuple[int | None, ...] = ()
    index_shape: tuple[int, ...] | None = None  # of indices into the rows of `like`
    counts_from_end: bool = True


@dataclass
class Program:
    shape: tuple[int, ...]  # of x, in which every line is known to run
    arguments: list[Argument] = field(default_factory=lambda: [Argument("x")])
    lines: list[str] = field(default_factory=list)
    results: list[str] = field(default_factory=list)
    written: list[str] = field(default_factory=list)
    backward: dict[str, str] = field(default_factory=dict)

    @property
    def text(self):
        return "\n".join([*self.lines, *([f"return {', '.join(self.results)}"] if self.results else [])])

    @property
    def floats(self):
        return [argument.name for argument in self.arguments if argument.index_shape is None]

    def arguments_of(self, line):
        return [argument for argument in self.arguments if re.search(rf"\b{argument.name}\b", line)]


def sizes_of(argument, like, rng):
    """Where the local has one element, the argument may have more, and broadcast it."""
    if argument.index_shape is not None:
        return argument.index_shape
    sizes = [1 if dim is None or dim >= like.dim() else like.size(dim) for dim in argument.dims]
    return tuple(rng.randint(2, 3) if size == 1 and rng.random() < 0.1 else size for size in sizes)


def _spelt(items):
    return ", ".join(map(str, items))


class Writer:
    """Each step gives the text of a value from the local `t`, or raises if it does not suit that."""

    def __init__(self, rng, program, values, prefix="t"):
        self.rng, self.program, self.prefix = rng, program, prefix
        self.values = dict(values)  # every name
        self.pool = list(values)  # the floats that steps start from
        self.exact = set(values)  # these hold arguments' own elements, so that ties are the same everywhere
        self.aliases = {}
        self.lines, self.new_arguments = [], []
        self.takes_partners = True

    def pick(self, *choices):
        return self.rng.choice(choices)

    def dim(self, t, extra=0):
        rank = self.values[t].dim() + extra
        return self.rng.randrange(-rank, rank)

    def dims(self, t):
        rank = self.values[t].dim()
        return tuple(d - self.pick(0, rank) for d in self.rng.sample(range(rank), self.rng.randint(1, rank)))

    def call(self, name, t, *arguments):
        return self.pick(f"{t}.{name}({_spelt(arguments)})", f"torch.{name}({_spelt((t, *arguments))})")

    def factor(self, size):
        return self.rng.choice([k for k in (2, 3, 4) if size % k == 0] or [1])

    def other(self, t, suits):
        found = [u for u in self.pool if u != t and suits(self.values[u])]
        return self.rng.choice(found) if found else None

    def new_argument(self, stem, **recipe):
        taken = len(self.program.arguments) + len(self.new_arguments)
        if not self.takes_partners or taken > _MOST_PARTNERS:
            raise ValueError
        argument = Argument(f"{stem}{taken}", **recipe)
        sizes = sizes_of(argument, self.values[argument.like], self.rng)
        is_index = argument.index_shape is not None
        self.values[argument.name] = torch.zeros(sizes, dtype=torch.int64 if is_index else torch.float32)
        self.new_arguments.append(argument)
        return argument.name

    def partner(self, t):
        """Something that broadcasts with it."""
        value = self.values[t]
        if self.rng.random() < 0.6 and (u := self.other(t, lambda u: _broadcasts(u, value))):
            return u
        if self.rng.random() < 0.5 and (u := self.other(t, lambda u: u.numel() == value.numel())):
            return self.pick(f"{u}.reshape({t}.shape)", f"{u}.reshape_as({t})")
        dims = range(self.pick(0, 0, self.rng.randint(0, value.dim())), value.dim())
        if self.rng.random() < 0.15:
            return f"{self.new_argument('w', like=t, dims=tuple(dims[:-1]))}[..., None]"
        return self.new_argument("w", like=t, dims=tuple(self.pick(d, d, d, None) for d in dims))

    # Views

    def permuted(self, t):
        order = self.rng.sample(range(self.values[t].dim()), self.values[t].dim())
        return self.pick(
            f"{t}.t()",
            self.call("transpose", t, self.dim(t), self.dim(t)),
            self.call("transpose", t, 0, -1),
            f"{t}.permute({_spelt(order)})",
        )

    def subscripted(self, t):
        slices = [":", ":", "1:", ":-1", "::2", "1::2", "1::3", ":3", "-2:", "1:4", ":1"]
        parts = [
            self.pick(*slices, "None", "None", "0", "-1", "1")
            for _ in range(self.rng.randint(1, self.values[t].dim() + 1))
        ]
        if self.rng.random() < 0.4:
            parts.insert(self.rng.randint(0, len(parts)), "...")
        return f"{t}[{_spelt(parts)}]"

    def narrowed(self, t):
        dim = self.dim(t)
        return self.pick(
            self.call("narrow", t, dim, self.pick(0, 1, -2), self.pick(1, 2)),
            self.call("narrow", t, dim, 1, f"{t}.size({dim}) - 1"),
            self.call("select", t, dim, self.pick(0, 1, -1)),
        )

    def piece(self, t):
        size = self.values[t].size(dim := self.dim(t))
        return self.pick(
            self.call("chunk", t, 2 if size > 1 else 1, dim),
            self.call("chunk", t, 3 if size in (3, 5) or size > 5 else min(size, 2), dim),
            self.call("split", t, f"[1, {t}.size({dim}) - 1]", dim),
            self.call("split", t, self.pick(2, 3), dim),
            self.call("unbind", t, dim),
        )

    def with_unit_dimension(self, t):
        return self.pick(
            self.call("unsqueeze", t, self.dim(t, 1)),
            self.call("unsqueeze", t, self.dim(t, 1)),
            self.call("squeeze", t, self.dim(t) if self.values[t].dim() else 0),
            self.call("squeeze", t),
        )

    def expanded(self, t):
        value, dim = self.values[t], self.rng.randint(0, self.values[t].dim())
        sizes = [self.pick(2, 3) if at == dim else -1 for at in range(value.dim() + 1)]
        wider = self.other(t, lambda u: u.numel() > value.numel() and _broadcasts(u, value))
        return self.pick(
            f"{t}.unsqueeze({dim}).expand({_spelt(sizes)})",
            f"{t}.expand(2, *{t}.shape)",
            f"{t}.expand({_spelt(3 if size == 1 else -1 for size in value.shape)})",
            *([f"{t}.expand_as({wider})", f"{t}.broadcast_to({wider}.shape)"] * 2 if wider else []),
        )

    def unflattened(self, t):
        dim, last = self.dim(t), self.factor(self.values[t].size(-1))
        sizes = self.rng.sample([self.factor(self.values[t].size(dim)), -1], 2)
        return self.pick(
            self.call("unflatten", t, dim, tuple(sizes)), f"{t}.view(*{t}.shape[:-1], {last}, -1)"
        )

    def reshaped(self, t):
        value = self.values[t]
        first, last = sorted(self.rng.randrange(max(value.dim(), 1)) for _ in range(2))
        same = self.other(t, lambda u: u.numel() == value.numel() and u.shape != value.shape)
        return self.pick(
            self.call("flatten", t),
            self.call("flatten", t, first),
            self.call("flatten", t, first, last),
            self.call("flatten", t, -2),
            f"{t}.reshape(-1)",
            f"{t}.reshape({t}.size({self.dim(t)}), -1)",
            f"{t}.reshape(-1, {t}.shape[{self.dim(t)}])",
            f"torch.reshape({t}, ({self.factor(value.numel())}, -1))",
            *([f"{t}.reshape_as({same})", f"{t}.reshape({same}.shape)"] * 2 if same else []),
            *([f"{t}.view_as({same})"] * 8 if same and value.dim() == 1 else []),
        )

    def detached(self, t):
        return self.pick(f"{t}.detach()", f"{t}.clone()", f"{t}.to({t}.dtype)")

    # Copies

    def joined(self, t):
        value, dim = self.values[t], self.dim(t, int(self.values[t].dim() == 0))
        stacks = value.dim() == 0 or self.rng.random() < 0.35

        def fits(u):
            rest = [at for at in range(value.dim()) if stacks or at != dim % value.dim()]
            return u.dim() == value.dim() and all(u.size(at) == value.size(at) for at in rest)

        def piece():
            if self.rng.random() < 0.6 and (u := self.other(t, fits)):
                return u
            if self.rng.random() < 0.3:
                return self.new_argument("w", like=t, dims=tuple(range(value.dim())))
            return self.pick(t, f"{t} * 2", f"-{t}", f"{t} * 3" if stacks else f"{t}.narrow({dim}, 0, 1)")

        pieces = [t, *(piece() for _ in range(self.pick(1, 1, 1, 2)))]
        self.rng.shuffle(pieces)
        return f"torch.{'stack' if stacks else 'cat'}(({_spelt(pieces)}), {dim})"

    def looked_up(self, t):
        embeds = self.values[t].dim() == 2 and self.rng.random() < 0.25
        shapes = [(5,), (3,), (1,), (2, 3), (4, 2), (2, 1, 2)]
        shape = self.pick(*shapes, *([] if self.program.written else [()]))  # PyTorch then gives a view
        idx = self.new_argument("idx", like=t, index_shape=shape, counts_from_end=not embeds)
        idx = self.pick(idx, idx, idx, f"{idx}.transpose(0, -1)", f"{idx}[..., ::2]", f"{idx} // 2")
        return f"F.embedding({idx}, {t})" if embeds else f"{t}[{idx}]"

    def looped(self, t):
        dim = self.dim(t)
        pieces = f"{t}.chunk({2 if self.values[t].size(dim) > 1 else 1}, {dim})"
        return self.pick(
            f"torch.cat([p * k for k, p in enumerate(reversed({pieces}), 1)], {dim})",
            f"sum(p.sum({dim}) * k for p, k in zip({pieces}, (2, -1)) if k != 0)",
            f"F.pad({t}, {self.pick((1, 0), (0, 2), (-1, 1), (0, 0, 1, 1))}, value=0.5)",
            f"{t}.roll({self.pick(1, -2)}, {dim})",
        )

    def multiplied(self, t):
        rank = self.values[t].dim()
        vector = f"{t}.flatten(0, -2)[0]" if rank > 1 else t
        if rank and self.rng.random() < 0.25:
            return f"{t} @ {self.new_argument('w', like=t, dims=(rank - 1,))}"
        return self.pick(
            f"{t} @ {t}.mT",
            f"{t} @ {vector}",
            f"torch.einsum('...ij,...ik->k...j', {t}, {t})",
            f"F.linear({t}, torch.stack(({vector}, {vector} * 2)))",
        )

    def rewritten(self, t):
        """A helper writes a copy. Nothing that autograd has saved is written over."""
        view = self.pick(self.subscripted, self.subscripted, self.narrowed, self.permuted)(t)
        part, source = (re.sub(rf"\b{t}\b", name, view) for name in "hv")
        write = self.pick(
            f"{part}.mul_(3)",
            f"{part}.zero_()",
            f"{part}.add_({source})",
            f"{part}.copy_(v.mean())",
            f"({part}.add_(1), h.transpose(0, -1)[0].neg_())",
            f"{part}.relu_()",
            "h.sub_(v.sum(0))",
        )
        return f"(lambda v, h: ({write}, h)[1])({t}, {t} * 2)"

    def mapped(self, t):
        forms = ["{} * 2", "1 - {}", "{0} * {0}", "{}.abs()", "F.relu({})", "{}.clamp(-0.75, 0.875)", "-{}"]
        return self.pick(*forms, *forms, "torch.sigmoid({})", "{0} / (1 + {0} * {0})").format(t)

    def combined(self, t):
        forms = ["{} + {}", "{} - {}", "{} * {}", "{} * {}", "{} / (2 + {}.abs())"]
        form = self.pick(*forms, *forms, "torch.maximum({}, {})", "torch.where({0} > 0.25, {0}, {1})")
        return form.format(*self.rng.sample([t, self.partner(t)], 2))

    def counted(self, t):
        return self.pick(
            self.call(self.pick("tril", "triu"), t, self.pick(-1, 0, 1)),
            f"{t} * (torch.arange({t}.size(-1)) < 2)",
            f"{t} + torch.ones({t}.shape[-1:])",
        )

    def reduced(self, t):
        if self.values[t].dim() == 0 or self.rng.random() < 0.12:
            return self.call(self.pick("sum", "mean", "max"), t)
        keep = self.pick("", ", keepdim=True")
        one = f"dim={self.dim(t)}{keep}"
        some = self.pick(one, f"dim={self.dims(t)}{keep}")
        if self.rng.random() < 0.75:
            return self.call(self.pick("sum", "sum", "sum", "mean", "mean", "amax", "amin"), t, some)
        return self.pick(
            f"{t}.{self.pick('max', 'min')}({one}).values",
            f"torch.{self.pick('var', 'std')}({t}, {some}, correction=0)",
            f"torch.logsumexp({t}, {some})",
            f"torch.linalg.vector_norm({t}, {self.pick(1, 2)}, {some})",
            f"(1 + {t} / 16).prod({one})",
            f"({t} > 0.25).{self.pick('any', 'all', 'sum')}({one}).to({t}.dtype)",
            f"{t}.argmax({one}).to({t}.dtype)" if t in self.exact else f"{t}.sum({one})",
        )

    def normalised(self, t):
        dim = self.dim(t)
        forms = [
            f"{t} - {t}.mean({dim}, keepdim=True)",
            f"{t} * {t}.sum({dim}).unsqueeze({dim})",
            f"{t} - {t}.amax({self.dims(t)}, True)",
            f"{t} - {t}.mean()",
        ]
        return self.pick(
            *forms,
            *forms,
            f"{t}.{self.pick('softmax', 'log_softmax')}({dim})",
            f"F.{self.pick('layer_norm', 'rms_norm')}({t}, {t}.shape[-1:], eps=0.1)",
            f"F.normalize({t}, dim={dim}, eps=0.1)",
            f"F.glu({t}, {dim})",
        )

    # Step: its weight, and what it gives.
    STEPS = (
        (permuted, 12, VIEW),
        (subscripted, 11, VIEW),
        (narrowed, 4, VIEW),
        (piece, 6, VIEW),
        (with_unit_dimension, 4, VIEW),
        (expanded, 7, VIEW),
        (unflattened, 5, VIEW),
        (reshaped, 15, EITHER),
        (detached, 1, VIEW),
        (joined, 9, COPY),
        (looked_up, 6, COPY),
        (looped, 3, COPY),
        (multiplied, 2, COPY),
        (rewritten, 5, COPY),
        (mapped, 5, COPY),
        (combined, 16, COPY),
        (counted, 2, COPY),
        (reduced, 10, COPY),
        (normalised, 4, COPY),
    )

    def source(self):
        return self.pool[-1] if self.rng.random() < 0.8 else self.rng.choice(self.pool)

    def step(self):
        while True:
            t = self.source()
            ((draw, _, kind),) = self.rng.choices(self.STEPS, [weight for _, weight, _ in self.STEPS])
            if names := self.assign(lambda draw=draw, t=t: draw(self, t)):
                break
        if kind != COPY and t in self.exact:
            self.exact.update(names)
        if kind != COPY and t in self.aliases:
            self.aliases |= dict.fromkeys(names, max(kind, self.aliases[t]))

    def attempt(self, draw):
        """The text and its value, if PyTorch takes it."""
        self.new_arguments = []
        try:
            text = draw()
            return text, eval(text, NAMES, self.values)
        except (RuntimeError, IndexError, ValueError, TypeError):
            return None, None

    def accept(self, line):
        self.lines.append(line)
        self.program.arguments += self.new_arguments
        floats = [argument.name for argument in self.new_arguments if argument.index_shape is None]
        self.pool[:0] = floats
        self.aliases |= dict.fromkeys(floats, VIEW)

    def is_worth_keeping(self, value):
        """One element, or a view that changes nothing, shows few faults."""
        if not 0 < value.numel() <= _MOST_ELEMENTS or value.dim() > _MOST_DIMENSIONS:
            return False
        is_dull = value.numel() == 1 or any(value.is_set_to(self.values[name]) for name in self.pool)
        return not is_dull or self.rng.random() < 0.25

    def assign(self, draw):
        text, value = self.attempt(draw)
        if isinstance(value, tuple) and len(value) not in (2, 3):
            text, value = f"{text}[{len(value) // 2}]", value[len(value) // 2]
        values = value if isinstance(value, tuple) else (value,)
        if not text or not all(map(self.is_worth_keeping, values)):
            return []
        stem = f"{self.prefix}{len(self.lines)}"
        names = [stem + letter for letter in "abc"[: len(values)]] if len(values) > 1 else [stem]
        self.accept(f"{_spelt(names)} = {text}")
        self.values |= zip(names, values, strict=True)
        self.pool += self.rng.sample(names, len(names))
        return names

    def fitted(self, t, target):
        """The local, made to broadcast to the target's shape."""
        value, shape = self.values[t], self.values[target].shape
        if _broadcasts(value, self.values[target]) and (value + self.values[target]).shape == shape:
            return t
        if value.numel() == shape.numel():
            return f"{t}.reshape({target}.shape)"
        if value.numel() > shape.numel():
            return f"{t}.flatten()[: {target}.numel()].reshape({target}.shape)"
        return f"{t}.mean()"

    def write(self, target):
        # The product is a tensor of its own: PyTorch has no answer for a source that overlaps the target.
        value = f"{self.fitted(self.source(), target)} * 0.5"
        forms = ["{}.add_({})", "{}.mul_({})", "{}.copy_({})", "{} -= {}"]
        if self.values[target].dim() and self.rng.random() < 0.4:
            part = self.pick("[1:]", "[..., ::2]", "[-1]", "[..., :1]")
            value = f"({value}).expand_as({target}){part}"
            forms = [f"{{}}{part}{write}" for write in (" = {}", " += {}", ".mul_({})")]
        self.lines.append(self.pick(*forms).format(target, value))
        self.program.written += [target] * (target not in self.program.written)
        self.exact -= set(self.aliases)
        # What such a local now holds depends on the strides, so opgen may refuse to read it.
        if self.rng.random() < 0.97:
            self.pool = [name for name in self.pool if self.aliases.get(name) != EITHER]
        self.pool.append(self.rng.choice([name for name in self.pool if name in self.aliases]))

    def ends(self):
        """The last local, and some that nothing reads."""
        text = "\n".join(self.lines)
        unread = [name for name in self.pool[:-1] if len(re.findall(rf"\b{name}\b", text)) == 1]
        unread = [name for name in unread if name.startswith(self.prefix)]
        extra = [self.rng.choice(self.pool)] if self.rng.random() < 0.1 else []
        return [self.pool[-1], *[*unread[::-1], *extra][:2]]


def _broadcasts(a, b):
    return all(m == n or 1 in (m, n) for m, n in zip(a.shape[::-1], b.shape[::-1], strict=False))


def _gradient_formula(rng, program, values, name):
    """Any formula will do: it need not be the derivative."""
    names = {name: values[name], "result": values[program.results[0]], "grad": values[program.results[0]]}
    writer = Writer(rng, program, names, "g")
    writer.takes_partners = False
    writer.exact.remove("result")
    for _ in range(rng.randint(0, 3)):
        writer.step()
    last = writer.pool[-1]
    is_summed = _broadcasts(writer.values[last], values[name])
    return "\n".join([*writer.lines, f"return {last if is_summed else writer.fitted(last, name)} * 3"])


def random_program(seed, make_writer=Writer):
    rng = random.Random(seed)
    sizes = rng.sample([2, 3, 4, 5, 6, 8], rng.choice([1, 2, 2, 2, 3, 3, 3, 4]))
    program = Program(tuple(1 if rng.random() < 0.06 else size for size in sizes))
    writer = make_writer(rng, program, {"x": torch.zeros(program.shape)})
    kind = rng.choices(["derived", "written", "writes"], [7, 1, 2])[0]
    if kind == "writes":
        program.written, writer.aliases = ["x"], {"x": VIEW}
    for _ in range(rng.randint(2, 4) if program.written else rng.randint(3, rng.choice([6, 7, 7, 11]))):
        writer.step()
    for turn in range(rng.choice([1, 1, 2, 3]) if program.written else 0):
        writer.write(rng.choice(program.floats) if turn else "x")
        for _ in range(rng.randint(0, 2)):
            writer.step()
    program.lines, program.results = writer.lines, writer.ends()
    if kind == "writes":
        program.results = [f"{name} * 1" for name in program.results if rng.random() < 0.85]
    if kind == "written":
        del program.results[1:]
        for name in rng.sample(program.floats, rng.randint(1, max(1, len(program.floats) - 1))):
            program.backward[name] = _gradient_formula(rng, program, writer.values, name)
    return program
