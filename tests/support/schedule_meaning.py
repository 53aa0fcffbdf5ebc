"""Runs the stages of a formula of views, joins and reductions on CPU tensors, as their kernels would.

Every reduction of a part runs over the part's own domain and dimensions, whatever its node says.
"""

import math

import torch

from opgen.ir.graph import FIRST_SLOT, Role
from opgen.ir.slots import IOTAS, VIEWS, ShapeOp
from support.graph_meaning import REDUCTIONS, Call, held


class _Part(Call):
    def __init__(self, call, stage, part):
        super().__init__(call.operator, call.arguments)
        self.call, self.stage, self.sizes = call, stage, call.sizes
        self.domain = call.sizes(call.operator.slots[part.reduced].parent if part.reduced else part.domain)
        self.dims = call.reduced_dims(part.reduced) if part.reduced else []
        self.kept = [1 if dim in self.dims else size for dim, size in enumerate(self.domain)]

    def reduction(self, node):
        source, *rest = (self.converted(operand, self.dtype(node.common)) for operand in node.operands)
        rows = source.expand(self.domain).movedim(self.dims, list(range(-len(self.dims), 0)))
        rows = rows.reshape(*self.kept, math.prod(self.domain[dim] for dim in self.dims))
        if not rows.numel() and node.detail.function.name.startswith("_exp"):  # softmax takes empty rows
            return rows.sum(-1)
        return REDUCTIONS[node.detail.function.name](rows, *rest)

    def value(self, node):
        if node.on_host:
            return self.call.value(node)
        if node.role is Role.TENSOR:
            leaf = self.stage.inputs[node.detail]
            return self.call.read(leaf.slot).expand(self.kept if leaf.is_reduced else self.domain)
        return self.on_device(node, dtype := self.dtype(node.dtype)).to(held(dtype))


class ScheduledCall(Call):
    def __init__(self, operator, arguments):
        super().__init__(operator, arguments)
        self.memory = {at: given.to(held(given.dtype)) for at, given in enumerate(arguments)}

    def sizes(self, slot):
        if self.operator.slots.op(slot) in (ShapeOp.TEMPORARY, ShapeOp.RESULT):
            return self.sizes(self.operator.slots[slot].parent)
        return super().sizes(slot)

    def _followed(self, slot, root):
        is_view = self.operator.slots.op(slot) in VIEWS
        return self.viewed(slot, self._followed(self.operator.slots[slot].parent, root)) if is_view else root

    def read(self, slot):
        root = self.operator.slots.root(slot)
        return self._followed(
            slot, self.counter(root) if self.operator.slots.op(root) in IOTAS else self.memory[root]
        )

    def _store(self, slot, values):
        root = self.operator.slots.root(slot)
        memory = self.memory.setdefault(root, torch.full(self.sizes(root), math.nan, dtype=torch.float64))
        places = self._followed(slot, torch.arange(memory.numel()).view(memory.shape))
        memory.view(-1)[places.flatten()] = values.double().reshape(places.shape).flatten()

    def run(self, schedules):
        """The results, and the schedule that gave them."""
        schedule = next(each for each in schedules if all(map(self.value, each.conditions)))
        for stage in schedule.stages:
            for part in stage.parts:
                own = _Part(self, stage, part)
                for at in part.outputs:
                    sizes = own.kept if stage.outputs[at].is_reduced else own.domain
                    self._store(stage.outputs[at].slot, own.value(stage.results[at]).expand(sizes))
        slots = self.operator.slots
        results = (slot for slot in self.memory if slot >= FIRST_SLOT and slots.op(slot) is ShapeOp.RESULT)
        return [
            self.memory[slot] for slot in sorted(results, key=lambda slot: slots[slot].operands[1].detail)
        ], schedule
