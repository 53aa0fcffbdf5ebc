"""The formulas of random_programs, with indexed reads and writes along any dimension among their steps."""

from support.random_programs import COPY, Writer, random_program


class _IndexingWriter(Writer):
    def vector(self, t, dim):
        """Indices into that dimension. Some repeat."""
        given = [a.name for a in self.program.arguments if a.index_shape and len(a.index_shape) == 1]
        if given and self.rng.random() < 0.7:
            idx = self.rng.choice(given)
        else:
            idx = self.new_argument("idx", like=t, index_shape=self.pick((5,), (3,), (2,)))
        return f"({idx}.long() % {t}.size({dim}))"

    def along(self, t, dim, vector):
        """With the sizes of the local, but for that dimension."""
        rank = self.values[t].dim()

        def standing(text, at):
            return f"{text}.view({', '.join('-1' if d == at % rank else '1' for d in range(rank))})"

        index = standing(vector, dim)
        if (other := self.rng.randrange(rank)) != dim % rank:
            index = f"(({index} + {standing(f'torch.arange({t}.size({other}))', other)}) % {t}.size({dim}))"
        sizes = ("-1" if d == dim % rank else f"{t}.size({d})" for d in range(rank))
        return f"{index}.expand({', '.join(sizes)})"

    def read(self, t):
        dim = self.dim(t)
        rows, lead = self.vector(t, dim), ":, " * (dim % self.values[t].dim())
        return self.pick(
            lambda: self.call("index_select", t, dim, rows),
            lambda: f"{t}[{lead}{rows}]",
            lambda: (
                f"{t}[{rows} % {t}.size(0), {':, ' * (self.values[t].dim() - 2)}({rows} + 1) % {t}.size(-1)]"
            ),
            lambda: f"{t}[{lead}{rows}[:, None], {rows} % {t}.size({dim % self.values[t].dim() + 1})]",
            lambda: self.call("gather", t, dim, self.along(t, dim, rows)),
            lambda: self.call("take_along_dim", t, self.along(t, dim, rows), dim),
            lambda: self.call("take", t, rows),
        )()

    def rows_written(self, t):
        rows = self.vector(t, dim := self.dim(t))
        source = f"{t}.index_select({dim}, ({rows} + 1) % {t}.size({dim})) * 2"
        live = f"{rows} % 2 == 0"
        return self.pick(
            self.call("index_add", t, dim, rows, source),
            self.call("index_add", t, dim, rows, source, "alpha=-2"),
            self.call("index_copy", t, dim, rows, source),
            self.call("index_fill", t, dim, rows, 0.5),
            f"{t}.index_put(({rows} % {t}.size(0),), {t}[-1] * 3, accumulate={self.pick(True, False)})",
            f"{t}.index_add(0, ({rows} % {t}.size(0))[{live}], {t}[{rows} // 2 % {t}.size(0)][{live}])",
        )

    def scattered(self, t):
        index = self.along(t, dim := self.dim(t), self.vector(t, dim))
        source = f"{t}.gather({dim}, ({index} + 1) % {t}.size({dim})) * 2"
        reduce = self.pick("sum", "mean", *(["amax", "amin"] if t in self.exact else []))
        return self.pick(
            self.call("scatter", t, dim, index, self.pick(source, source, 0.5)),
            self.call("scatter_add", t, dim, index, source),
            self.call(
                "scatter_reduce",
                t,
                dim,
                index,
                source,
                repr(reduce),
                f"include_self={self.pick(True, False)}",
            ),
        )

    STEPS = (*Writer.STEPS, (read, 30, COPY), (rows_written, 20, COPY), (scattered, 20, COPY))


def random_indexing(seed):
    return random_program(seed, _IndexingWriter)
