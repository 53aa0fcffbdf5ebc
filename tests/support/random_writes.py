"""Seeded formulas that take views and casts of `p` and of locals, and write through them."""

import torch

_SLICES = [":", ":", "1:", ":-1", "::2", "1::2", ":2", "2:", "0", "-1", "1", "None", "n:", ":n"]
_VIEWS = ["{}", "+{}", "{}.detach()", "{}.float()", "{}.long()", "{}.transpose(0, -1)", "{}.movedim(0, -1)"]
_VIEWS += ["{}.chunk(2, -1)[1]", "{}.unbind(0)[1]", "{}.unflatten(-1, (2, -1))", "{}.narrow(0, 1, 2)"]
_COPIES = ["{} * 2", "{} * 2", "{}.clone()", "{}.reshape(-1) + 1", "torch.cat([{}] * 2)", "{}[i]"]


def _subscript(rng):
    parts = rng.choices(_SLICES, k=rng.randint(1, 2))
    return ", ".join(["...", *parts] if rng.random() < 0.3 else parts)


def _operand(rng, names, values, shape):
    """Mostly a number or a tensor of its own, and at times one that may overlap the target."""
    fitting = [name for name in names if values[name].shape == shape[len(shape) - values[name].dim() :]]
    if not fitting or rng.random() < 0.3:
        return rng.choice(["2", "3", "-1", "n"])
    return rng.choice(["{}.long() % 5", "{}.long() % 3 + 1", "{}.long() - 2", "{}"]).format(
        rng.choice(fitting)
    )


def _write(rng, names, values):
    name = rng.choice(names[1:])
    part = rng.choice([name, f"{name}[{_subscript(rng)}]"])
    if rng.random() < 0.15:
        return rng.choice([f"{name}[{name} > 2] = 1", f"{name}[i] += 2", f"{name}[i] = 4"])
    value = _operand(rng, names, values, eval(part, dict(values)).shape)
    forms = ["{} += {}", "{} -= {}", "{}.mul_({})", "{}.copy_({})", "{}[...] = {}", "{}.neg_().add_({})"]
    forms += ["(lambda t, v: t.sub_(v))({}, {})", "for _ in range(2): {} += {}"]
    return rng.choice(forms + ["{} = {}"] * 3 * (part != name)).format(part, value)


def random_writes(rng, example):
    """Its arguments are p, which it writes, g, i and n. Its result has the elements of every local."""
    values = {"torch": torch, "p": example.clone(), "g": example + 1, "i": torch.tensor([3, 0]), "n": 2}
    names, lines = ["g", "p"], []
    while len(lines) < 9:
        new = f"t{len(lines)}" if len(lines) < 2 or rng.random() < 0.45 else ""
        try:
            if not new:
                line = _write(rng, names, values)
            elif not lines or rng.random() < 0.2:
                line = f"{new} = {rng.choice(_COPIES).format(rng.choice(names))}"
            else:
                forms = [*_VIEWS, *[f"{{}}[{_subscript(rng)}]"] * 6]
                line = f"{new} = {rng.choice(forms).format(rng.choice(names[1:]))}"
            exec(line, values)
        except (RuntimeError, IndexError):
            continue
        lines.append(line)
        names += [new] * bool(new)
    return "\n".join([*lines, "p += 1", f"torch.cat([t.flatten() * 1 for t in ({', '.join(names[1:])})])"])
