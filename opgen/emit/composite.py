"""The files of an operator that the host runs in steps: those of its parts, and the steps themselves."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from opgen.emit import literals
from opgen.emit.autocast import autocast_kernel
from opgen.emit.kernel_files import named_kernel_files
from opgen.emit.shape_names import shape_enum
from opgen.emit.slot_code import SlotCode
from opgen.emit.step_kernels import list_files, planes_files
from opgen.emit.templates import fill
from opgen.emit.torch_file import inference, torch_file
from opgen.emit.wrapping import within_columns
from opgen.ir.composite import ForEach, Repeat, Run, Stack, Variable
from opgen.ir.operator import Operator
from opgen.schedule.lists import ListPlanner
from opgen.schedule.model import Kernel
from opgen.schedule.names import Namer, OperatorNames, camel, pascal
from opgen.schedule.planes import planes_cases
from opgen.schedule.scopes import Definitions

_INCLUDE = re.compile(r'#include (?:<torch/library.h>|"_common/host/(\w+)\.h")\n')


def _scope(names: OperatorNames) -> str:
    """Within the package's namespace."""
    return names.namespace.partition("::")[2]


class _Steps:
    def __init__(self, operator: Operator, package: str, kernels: Sequence[Kernel]) -> None:
        assert operator.composite
        self.operator, self.composite = operator, operator.composite
        self.package, self.kernels = package, kernels
        namer = Namer()
        self.variables = [
            namer.new(
                camel(each.name)
                + ("Arg" if each.number < len(operator.arguments) else "List" if each.is_list else "Value")
            )
            for each in self.composite.variables
        ]
        self.files: dict[str, str] = {}
        self.headers = {"composite"}
        self.holes: dict[str, list[Any]] = {
            name: [] for name in "parts checks list_kernels loop_kernels definitions steps".split()
        }
        self._turns: dict[Repeat, str] = {}

    def _listed(self, variables: Sequence[Variable]) -> str:
        return literals.braced(self.variables[each.number] for each in variables)

    def _add_files(self, kernel: Kernel, files: dict[str, str]) -> None:
        self.files |= {
            f"csrc/{self.operator.name}/{kernel.arch.name}/{name}": text for name, text in files.items()
        }

    def _kernels_of(self, part: Operator) -> list[Kernel]:
        return [kernel for kernel in self.kernels if kernel.operator.spec is part.spec]

    def _add_check(self, part: Operator, results: int = 0, counts: bool = False) -> None:
        """All its checks are made under Meta too, so they leave sizes symbolic."""
        branches = tuple(replace(branch, results=branch.results[:results]) for branch in part.branches)
        host, turns = inference(replace(part, branches=branches, is_staged=True)), SlotCode(part)
        for branch in turns.in_turn([each for each in part.branches if each.results]) if counts else ():
            turns.add(f"return {turns.size(branch.results[0])}.Integer();")
        shapes = shape_enum(part, host.shapes | turns.shapes)
        names = OperatorNames(part, self.package)
        self.holes["checks"].append(
            {"names": names, "inference": host.lines, "turns": turns.lines, "shapes": shapes}
        )

    def _part(self, part: Operator, has_kernels: bool) -> str:
        """Defines it, and returns its name."""
        name = "k" + pascal(part.name.removeprefix(f"_{self.operator.name}_"))
        schema = replace(part.spec.schema, name=f"{self.package}::{self.operator.name}")
        members = [literals.string(str(schema)), f"{_scope(OperatorNames(part, self.package))}::kOp"]
        if has_kernels:
            members.append(literals.string(f"{self.package}::{part.name}"))
            (text,) = torch_file(part, self.package, self._kernels_of(part)).values()
            self.headers |= {header for header in _INCLUDE.findall(text) if header}
            self.holes["parts"].append(_INCLUDE.sub("", text).strip())
            for kernel in self._kernels_of(part):
                self._add_files(
                    kernel, named_kernel_files(kernel, OperatorNames(kernel.operator, self.package))
                )
        self.holes["definitions"].append(f"const opgen::Part {name}{literals.braced(members)};")
        return name

    def _list_kernels(self, step: ForEach, part_name: str) -> str:
        planners = [
            ListPlanner(each, step) for each in self._kernels_of(step.part) if not each.operator.is_backward
        ]
        if not planners or not all(planner.cases for planner in planners):
            return "/*kernels=*/nullptr"
        for planner in planners:
            self._add_files(planner.kernel, list_files(planner, self.package))
        self.holes["list_kernels"].append(names := OperatorNames(step.part, self.package, "list"))
        reduces = str(step.part.is_staged).lower()
        members = f"{_scope(names)}::Choose, {_scope(names)}::Prepare, /*reduces=*/{reduces}"
        self.holes["definitions"].append(f"const opgen::lists::Kernels {part_name}Kernels{{{members}}};")
        return f"&{part_name}Kernels"

    def _for_each(self, step: ForEach, part_name: str) -> str:
        stacks = {each.items: each.output for each in self.composite.steps if isinstance(each, Stack)}
        made = literals.braced(
            self._listed([each, *filter(None, [stacks.get(each)])]) for each in step.outputs
        )
        self.headers.add("list_steps")
        arguments = [part_name, self._list_kernels(step, part_name), self._listed(step.inputs), made]
        return f"opgen::ForEach(call, {', '.join(arguments)}{', /*isStrict=*/true' * step.is_strict});"

    def _count(self, step: Repeat) -> str:
        """The variable that has the loop's turns."""
        if step not in self._turns:
            self._turns[step] = f"turns{len(self._turns) or ''}"
            counter = step.count.part
            self._add_check(counter, counts=True)
            scope = _scope(OperatorNames(counter, self.package))
            members = f"{self._part(counter, has_kernels=False)}, {scope}::Turns"
            counted = f"opgen::CountTurns(call, {{{members}}}, {self._listed(step.count.inputs)})"
            self.holes["steps"].append(f"const int64_t {self._turns[step]} = {counted};")
        return self._turns[step]

    def _repeat(self, step: Repeat, part_name: str) -> str:
        self.headers.add("loop_steps")
        pairs = zip(step.carried, step.outputs, strict=True)
        state = literals.braced(f"{{/*argument=*/{at}, {self.variables[each.number]}}}" for at, each in pairs)
        return f"opgen::Repeat(call, {part_name}, {self._count(step)}, {self._listed(step.inputs)}, {state});"

    def _return(self) -> str:
        """A loop's one kernel gives contiguous results, so its parts must."""
        has_loop = any(isinstance(step, Repeat) for step in self.composite.steps)
        return f"call.Return({self._listed(self.composite.results)}{', /*areContiguous=*/true' * has_loop});"

    def _try_one_kernel(self) -> None:
        whole = self.composite.one_turn
        loops = [step for step in self.composite.steps if isinstance(step, Repeat)]
        if not whole or any(each.number >= len(self.operator.arguments) for each in loops[0].count.inputs):
            return
        name = f"_{self.operator.name}_whole"
        whole = replace(
            whole, name=name, spec=replace(whole.spec, schema=replace(whole.spec.schema, name=name))
        )
        planned = []
        by_arch = {kernel.arch: kernel for kernel in self.kernels if not kernel.operator.is_backward}
        for model in by_arch.values():
            kernel = Kernel(whole, model.arch, (), model.min_elems_per_core, None, 1, None, model.style)
            definitions = Definitions()
            planned.append((kernel, planes_cases(kernel, definitions), definitions))
        if not all(cases for _, cases, _ in planned):
            return
        for kernel, cases, definitions in planned:
            self._add_files(kernel, planes_files(kernel, cases, definitions, self.package))
        self._add_check(whole, len(self.composite.results))
        self.holes["loop_kernels"].append(names := OperatorNames(whole, self.package, "loop"))
        arguments = self._part(whole, has_kernels=False), f"{_scope(names)}::Prepare", self._count(loops[0])
        attempt = (
            f"opgen::RunInOneKernel(call, {', '.join(arguments)}, {self._listed(self.composite.results)})"
        )
        self.holes["steps"] += [f"if ({attempt}) {{", f"    return {self._return()}", "}"]

    def _step(self, step: Run | Stack) -> str:
        if isinstance(step, Stack):
            items, output = self.variables[step.items.number], self.variables[step.output.number]
            return f"opgen::StackItems(call, {items}, {output}{', /*broadcasts=*/true' * step.broadcasts});"
        if not (has_kernels := bool(step.part.result_count)):
            self._add_check(step.part)
        name = self._part(step.part, has_kernels)
        if isinstance(step, ForEach):
            return self._for_each(step, name)
        if isinstance(step, Repeat):
            return self._repeat(step, name)
        if not has_kernels:
            return f"call.Check({name}, {self._listed(step.inputs)});"
        return f"call.Run({name}, {self._listed(step.inputs)}, {self._listed(step.outputs)});"

    def render(self) -> dict[str, str]:
        spec = self.operator.spec
        checked = int(bool(spec.checks or spec.shapes))  # by the first step
        for at, step in enumerate(self.composite.steps):
            if at == checked:
                self._try_one_kernel()
            line = self._step(step)
            self.holes["steps"].append(line)
        self.holes["steps"] += [self._return()] * bool(self.composite.results)
        dispatch = [(key, "CompositeKernel(Steps)") for key in ("CompositeExplicitAutograd", "Meta")]
        dispatch.append(("Autograd", "CompositeAutogradKernel(Steps)"))
        dispatch += [("ADInplaceOrView", "CompositeVersionBumpKernel()")] * any(
            a.alias for a in spec.schema.arguments
        )
        if autocast := autocast_kernel(spec, self.variables):
            dispatch.append(("AutocastPrivateUse1", autocast.removeprefix("opgen::")))
            self.headers.add("autocast")
        holes = {
            **self.holes,
            "headers": sorted(self.headers),
            "package": self.package,
            "name": spec.name,
            "namespace": OperatorNames(self.operator, self.package).namespace,
            "schema": literals.string(str(spec.schema)),
            "variables": self.variables,
            "dispatch": dispatch,
        }
        text = within_columns(fill("op/NAME_steps.cpp.j2", holes))
        return {f"csrc/{spec.name}/{spec.name}_torch.cpp": text, **self.files}


def composite_files(operator: Operator, package: str, kernels: Sequence[Kernel]) -> dict[str, str]:
    """`kernels` are those of its parts."""
    return _Steps(operator, package, kernels).render()
