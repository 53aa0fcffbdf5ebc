"""The formulas of random_programs, with windows over the last dimensions among their steps."""

from support.random_programs import COPY, Writer, random_program


class _WindowWriter(Writer):
    def windows(self, t):
        rows, planes = f"{t}.reshape(1, -1, {t}.size(-1))", f"{t}.reshape(-1, 1, {t}.size(-1))[None]"
        return self.pick(
            f"F.avg_pool1d({rows}, 3, {self.pick(1, 2)}, 1, count_include_pad={self.pick(True, False)})[0]",
            f"F.avg_pool2d({rows}, 2, 1, 1)[0]",
            f"F.adaptive_avg_pool2d({rows}, (None, 3))[0]",
            f"F.interpolate({rows}, scale_factor=2)[0]",
            f"F.interpolate({rows}[None], (3, 5), mode='bilinear')[0, 0]",
            f"F.conv1d({rows}, {planes}[0], padding=1, groups={rows}.size(1))[0]",
        )

    STEPS = (*Writer.STEPS, (windows, 80, COPY))


def random_windows(seed):
    return random_program(seed, _WindowWriter)
