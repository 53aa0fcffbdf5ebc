"""What Python makes of a formula."""

import ast
import math

import torch


def run_formula(text, names):
    *earlier, last = ast.parse(text.value).body
    scope = {"torch": torch, "F": torch.nn.functional, "math": math, **names}
    exec(compile(ast.Module(earlier, []), "formula", "exec"), scope)
    return eval(compile(ast.Expression(last.value), "formula", "eval"), scope)
