"""One run of a PyTorch function on stand-ins, along one way that its conditions can fall."""

import contextlib
import operator
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import torch
from torch import fx
from torch.utils._pytree import tree_leaves

from opgen.importers import effects
from opgen.importers.custom_functions import Application, Context, applying, run_forward
from opgen.importers.expressions import WHOLE, Expression, expression, written
from opgen.importers.frames import (
    Place,
    Untraceable,
    call_traced,
    failure_of,
    instruction,
    users_frames,
    users_place,
)
from opgen.importers.patches import patch_of_globals, patches_of_libraries
from opgen.importers.spelling import Starred, assignment, callee, template, without_defaults
from opgen.importers.stand_ins import Facts, StandIn, Storage, facts, is_a_tensor
from opgen.spec.schema import Argument

_MOST_OPERATIONS = 2000
_DROPOUTS = tuple(each for name, each in vars(torch.nn.functional).items() if "dropout" in name)
_AN_ARGUMENTS = object()  # the memory of every argument, since two may be one tensor
_TRACE_IT_ALONE = "trace it alone, or write a straight-through estimator as x + (f(x) - x).detach()"


class Undecided(BaseException):
    def __init__(self, condition: Expression) -> None:
        self.condition = condition


@dataclass
class Notes:
    """Of all runs."""

    names: dict[Expression, str] = field(default_factory=dict)  # of the function's own variables
    places: dict[Expression, Place] = field(default_factory=dict)


@dataclass(frozen=True)
class Outcome:
    result: Expression
    result_count: int
    application: Application | None = None  # if an autograd.Function gives the gradients
    gradients: Mapping[str, Expression] = field(default_factory=dict)  # none, if that has no backward


def _detached(value: Expression) -> Expression:
    return expression("{0}.detach()", value)


def _has_saved_tensor_hooks() -> bool:
    try:
        with torch.autograd.graph.disable_saved_tensors_hooks("hooks are in use"):
            return False
    except RuntimeError:
        return True


def _refuse_hidden_effects(name: str, kwargs: Mapping[str, Any]) -> None:
    if kwargs.get("out") is not None:
        raise Untraceable(f"a formula cannot give '{name}' an 'out'", "assign the result to a name instead")
    if torch._C._is_any_autocast_enabled():
        raise Untraceable("autocast chooses this line's dtypes by the device", "convert with x.to(dtype)")
    if _has_saved_tensor_hooks():
        message = (
            "this line runs under hooks on saved tensors, or a checkpoint, which an operator cannot keep"
        )
        raise Untraceable(message, "remove them: an operator saves only its arguments")


class Run(fx.proxy.GraphAppendingTracer):  # type: ignore[misc]
    def __init__(self, notes: Notes, decisions: Mapping[Expression, bool]) -> None:
        super().__init__(fx.Graph())
        self.notes, self.decisions = notes, decisions
        self.writes: list[tuple[frozenset[object], Untraceable]] = []
        self.is_in_function = False  # an autograd.Function, whose steps have no gradients of their own

    def proxy(self, node: fx.Node) -> fx.Proxy:
        return StandIn(node, self)

    def _value(self, known: Facts) -> fx.Proxy:
        if len(self.graph.nodes) > _MOST_OPERATIONS:
            raise Untraceable(f"this takes more than the limit of {_MOST_OPERATIONS} operations", "split it")
        node = self.graph.placeholder("value")
        node.meta["facts"] = known = replace(known, writes_before=len(self.writes))
        known.storage.first = known.storage.first or known
        return self.proxy(node)

    def _given(self, name: str, is_tensor: bool) -> fx.Proxy:
        return self._value(
            Facts(expression(name), is_tensor, memory=frozenset([_AN_ARGUMENTS]), has_gradient=is_tensor)
        )

    def decide(self, condition: Expression) -> bool:
        if condition not in self.decisions:
            raise Undecided(condition)
        return self.decisions[condition]

    def to_bool(self, obj: fx.Proxy) -> bool:
        if facts(obj).is_tensor:
            raise Untraceable("this condition depends on a tensor's values", "use torch.where")
        return self.decide(facts(obj).expression)

    def iter(self, obj: fx.Proxy) -> Iterator[Any]:
        if (length := facts(obj).length) is not None:
            return (obj[at] for at in range(length))
        frame = next(iter(users_frames()), None)
        is_starred = frame and instruction(frame, frame.f_lasti) in ("LIST_EXTEND", "CALL_FUNCTION_EX")
        if not is_starred or facts(obj).is_tensor:
            raise Untraceable("this loop's length is known only at the call", "use a reduction")
        return iter([Starred(obj)])

    def _check_read(self, value: Facts, for_gradient: bool) -> None:
        """Its expression must still be its value."""
        for memory, refusal in self.writes[value.writes_before :]:
            if value.is_tensor and memory & value.memory:
                raise refusal
        if value.doubt and for_gradient:
            raise value.doubt

    def _write(
        self, target: Any, name: str, sources: list[Facts], whole: Callable[[Facts], Expression]
    ) -> None:
        """`whole` gives the new value of all that the target is a view of, from its old one."""
        message = (
            f"'{name}' writes an argument, or a tensor that may or may not share its memory with another"
        )
        refusal = Untraceable(
            message, "assign the result to a name instead, or write the spec's 'compute' yourself"
        )
        if not isinstance(target, fx.Proxy) or _AN_ARGUMENTS in facts(target).memory:
            raise refusal
        old = facts(target)
        if (old.has_gradient or old.doubt) and (self.is_in_function or not effects.is_recording()):
            message = f"'{name}' changes a tensor without autograd's knowledge, which a formula cannot"
            raise Untraceable(message, "for a straight-through estimator, write x + (f(x) - x).detach()")
        before = old.storage.latest or old.storage.first
        assert before
        self.writes.append((old.memory, refusal))
        old.storage.latest = Facts(
            whole(before),
            is_tensor=True,
            writes_before=len(self.writes),
            memory=before.memory,
            has_gradient=any(each.has_gradient for each in sources),
            applications=tuple(dict.fromkeys(a for each in sources for a in each.applications)),
        )
        self._note(old.storage.latest.expression)

    def _write_part(self, target: Any, name: str, statement: str, operands: list[Facts]) -> None:
        def whole(before: Facts) -> Expression:
            is_own = len(before.memory) == 1 or before.expression.is_write
            copy = before.expression if is_own else expression("{0}.clone()", before.expression)
            is_cut = self.is_in_function or not effects.is_recording()
            values = (
                _detached(o.expression) if is_cut and o.has_gradient else o.expression for o in operands
            )
            return written(copy, facts(target).view, statement, *values)

        is_recorded = effects.is_recording() and not self.is_in_function
        for operand in (facts(target), *operands):
            self._check_read(operand, is_recorded)
        self._write(target, name, [facts(target), *operands * is_recorded], whole)

    def overwrite(self, target: Any, result: fx.Proxy, name: str, may_change_dtype: bool) -> Any:
        new = facts(result)
        if isinstance(target, fx.Proxy) and facts(target).view is not WHOLE:
            self._write_part(target, name, "{0}.copy_({1})", [new])
        elif may_change_dtype:  # a tensor that is written keeps its own
            keep = "{0}.type_as({1})"
            self._write(target, name, [new], lambda old: expression(keep, new.expression, old.expression))
        else:
            self._write(target, name, [new], lambda _: new.expression)
        return target

    def assign(self, target: fx.Proxy, index: Any, value: Any) -> None:
        """`target[index] = value`, which also ends `target[index] += other`."""
        found = [target]
        part, statement = assignment(index, value, found)
        own, *operands = map(facts, found)
        if isinstance(value, fx.Proxy) and (given := facts(value)).storage.first:
            indices = [operand.expression for operand in operands[:-1]]
            if given.storage is own.storage and given.view is expression(part, own.view, *indices):
                return
            is_put_back = given.storage.first.expression is expression(part, own.expression, *indices)
            if is_put_back and self.writes and self.writes[-1][0] is given.memory:
                self.writes[-1] = frozenset(), self.writes[-1][1]  # even a view's write is now the target's
        self._write_part(target, "[...] =", statement, operands)

    def _part(self, whole: Facts, spelt: Expression, key: object) -> Facts:
        """Taking a tuple apart is no operation of autograd's."""
        self._check_read(whole, for_gradient=False)
        length = None
        if isinstance(key, slice) and not spelt.operands[1:] and whole.length is not None:
            length = len(range(whole.length)[key])
        part = replace(whole, expression=spelt, is_tuple=isinstance(key, slice), length=length)
        if whole.view is WHOLE:  # each of a pair is a tensor of its own, but may be asked for twice
            return replace(part, storage=Storage(), memory=whole.memory | {object()})
        return replace(part, view=expression(spelt.template, whole.view, *spelt.operands[1:]))

    def _computed(self, name: str, text: str, operands: list[Facts], is_method: bool) -> Facts:
        """Where autograd does not record, the operands are detached."""
        passes_gradient = name not in effects.WITHOUT_GRADIENT and not self.is_in_function
        is_cut, is_recorded = (passes_gradient and effects.is_recording() is on for on in (False, True))
        shared = [] if not effects.may_alias(name) else operands[:1] if is_method else operands
        for operand in operands:
            self._check_read(operand, is_recorded)
        doubt = next((each.doubt for each in shared if each.doubt and is_cut), None)
        if is_cut and not doubt and any(each.has_gradient for each in shared):
            message = (
                f"with gradients off, '{name}' may give its own tensor or a view, which can keep its gradient"
            )
            doubt = Untraceable(message, "add .detach()")
        values = (_detached(o.expression) if is_cut and o.has_gradient else o.expression for o in operands)
        sources = (shared or operands) if is_recorded else []
        return Facts(
            expression(text, *values),
            is_tensor=True,
            memory=frozenset([object()]).union(*(each.memory for each in shared if each.is_tensor)),
            has_gradient=any(each.has_gradient for each in sources),
            doubt=doubt,
            applications=tuple(dict.fromkeys(a for each in sources for a in each.applications)),
        )

    def create_proxy(self, kind: str, target: Any, args: Any, kwargs: Any, *_: Any, **__: Any) -> Any:
        if target in _DROPOUTS and kwargs.get("training") is False:
            return args[0]
        called = callee(target, args, kwargs)
        kwargs = without_defaults(target, kwargs)
        _refuse_hidden_effects(called.name, kwargs)
        writes = bool(kwargs.pop("inplace", False)) or called.writes
        found: list[fx.Proxy] = []
        text = template(called, args, kwargs, found)
        operands = [facts(operand) for operand in found]
        spelt = expression(text, *(operand.expression for operand in operands))
        if called.name in effects.ABOUT_A_TENSOR or not (called.is_of_torch or any(map(is_a_tensor, found))):
            known = Facts(spelt)
        elif target in (getattr, operator.getitem) and operands[0].is_tuple:
            known = self._part(operands[0], spelt, args[1])
        else:
            has_dim = "dim" in kwargs or "axis" in kwargs or (len(args) > 1 and not is_a_tensor(args[1]))
            known = self._computed(called.name, text, operands, not called.is_of_torch)
            is_tuple, length = (
                effects.gives_a_tuple(called.name, has_dim),
                effects.tuple_length(called.name, args),
            )
            known = replace(known, is_tuple=is_tuple, length=length)
            is_basic = target is operator.getitem and not any(map(is_a_tensor, tree_leaves(args[1])))
            if (
                (is_basic or called.name in effects.VIEWS)
                and found[0] is args[0]
                and known.expression is spelt
            ):
                view = expression(text, operands[0].view, *spelt.operands[1:])
                known = replace(known, storage=operands[0].storage, view=view)
        self._note(known.expression)
        if not writes:
            return self._value(known)
        if called.name in effects.VIEWS:
            message = f"'{called.name}_' changes a tensor's shape in place, which a formula cannot"
            raise Untraceable(message, "assign the result to a name instead")
        may_change_dtype = sum(map(is_a_tensor, found)) > 1 or called.name in effects.COMPARISONS
        return self.overwrite(
            args[0], self._value(known), called.name + "_" * called.writes, may_change_dtype
        )

    def _note(self, spelt: Expression) -> None:
        if place := users_place():
            self.notes.places.setdefault(spelt, place)
        for depth, frame in enumerate(reversed(users_frames())):
            # A helper's parameters would name every value that is passed to it.
            parameters = frame.f_code.co_varnames[: frame.f_code.co_argcount] if depth else ()
            for name, value in frame.f_locals.items():
                if type(value) is StandIn and name not in parameters and name.isidentifier():
                    self.notes.names.setdefault(facts(value).expression, name)

    @contextlib.contextmanager
    def _inside(self, method: Callable[..., Any]) -> Iterator[None]:
        before, self.is_in_function = self.is_in_function, True
        try:
            with patch_of_globals(method), torch.no_grad():
                yield
        finally:
            self.is_in_function = before

    def _apply(self, function: Any, inputs: tuple[Any, ...]) -> Any:
        is_recorded, place = effects.is_recording() and not self.is_in_function, users_place()
        given = [facts(value) if isinstance(value, fx.Proxy) else None for value in inputs]
        for known in filter(None, given):
            self._check_read(known, is_recorded)
        tracked = tuple(k.expression if k and k.has_gradient and is_recorded else None for k in given)
        context = Context(tuple(map(bool, tracked)))
        with self._inside(function.forward):
            returned = run_forward(function, context, inputs)

        def output(value: Any) -> Any:
            if not isinstance(value, fx.Proxy) or not is_a_tensor(value) or self.is_in_function:
                return value
            self._check_read(known := facts(value), for_gradient=False)
            known = Facts(known.expression, is_tensor=True, memory=known.memory)
            if not any(tracked) or any(value is each for each in context.non_differentiable):
                return self._value(replace(known, expression=_detached(known.expression)))
            is_only = not isinstance(returned, tuple) or len(returned) == 1
            application = Application(function, context, tracked, known.expression, is_only, place)
            earlier = (each for k in filter(None, given) for each in k.applications)
            return self._value(replace(known, has_gradient=True, applications=(application, *earlier)))

        return tuple(map(output, returned)) if isinstance(returned, tuple) else output(returned)

    def _gradients(self, application: Application, tensors: list[str]) -> dict[str, Expression]:
        if (backward := application.backward) is None:
            return {}
        name = f"{application.function.__name__}.backward"
        try:
            with self._inside(backward):
                returned = call_traced(backward, [application.context, self._given("grad", True)], {})
        except Exception as error:
            raise failure_of(error)[0] from error
        returned = returned if isinstance(returned, tuple) else (returned,)
        if len(returned) < len(application.inputs) or not all(r is None or is_a_tensor(r) for r in returned):
            message = f"{name} must return a tensor or None for each input"
            raise Untraceable(message, f"it has {len(application.inputs)}", application.place)
        totals: dict[Expression, Any] = {}
        with self._inside(backward):
            for argument, part in zip(application.inputs, returned, strict=False):
                if argument and part is not None:
                    totals[argument] = totals[argument] + part if argument in totals else part
        gradients = {tensor: expression("torch.zeros_like({0})", expression(tensor)) for tensor in tensors}
        for argument, total in totals.items():
            if not isinstance(total, fx.Proxy):
                raise Untraceable(f"{name} returns a constant tensor", "make it from grad", application.place)
            self._check_read(facts(total), for_gradient=False)
            gradients[str(argument)] = facts(total).expression
        return gradients

    def _outcome(self, returned: Any, arguments: Mapping[Argument, object]) -> Outcome:
        values = list(returned) if isinstance(returned, tuple | list) else [returned]
        if not values or not all(isinstance(value, fx.Proxy) and is_a_tensor(value) for value in values):
            message = "the function must return a tensor, or a tuple of them, made from its arguments"
            raise Untraceable(message, f"it returns a {type(returned).__name__.replace('StandIn', 'number')}")
        results = [facts(value) for value in values]
        for each in results:
            self._check_read(each, for_gradient=True)
        holes = ", ".join(f"{{{at}}}" for at in range(len(results)))
        spelt = [each.expression for each in results]
        result = spelt[0] if len(spelt) == 1 else expression(f"({holes})", *spelt)
        if not (applications := [a for each in results for a in each.applications]):
            return Outcome(result, len(results))

        application, *others = applications
        name = application.function.__name__
        tensors = [a.name for a, value in arguments.items() if a.is_tensor and value is not None]
        takes_arguments = set(filter(None, application.inputs)) <= set(map(expression, tensors))
        if len(results) > 1 or not application.is_only_output:
            message = f"the backward of {name} can be kept only for one result, and here there are several"
            raise Untraceable(message, "make an operator of each", application.place)
        if others or result is not application.output or not takes_arguments:
            message = (
                f"the backward of {name} can be kept only if it takes the arguments and gives the result"
            )
            raise Untraceable(message, _TRACE_IT_ALONE, application.place)
        if any(argument.name == "grad" for argument in arguments):
            raise Untraceable(
                "an argument named 'grad' would hide the gradient", "rename it", application.place
            )
        return Outcome(result, 1, application, self._gradients(application, tensors))

    def call(self, function: Callable[..., Any], code: Any, arguments: tuple[Argument, ...]) -> Outcome:
        """`code` is the Python function that `function` runs."""
        given: dict[Argument, object] = {}
        for argument in arguments:
            is_absent = argument.optional and self.decide(
                expression("{0} is None", expression(argument.name))
            )
            given[argument] = None if is_absent else self._given(argument.name, argument.is_tensor)
        with contextlib.ExitStack() as stack:
            stack.enter_context(torch.enable_grad())
            for patch in (patch_of_globals(code), *patches_of_libraries(), applying(self._apply)):
                stack.enter_context(patch)
            returned = call_traced(
                function,
                [value for argument, value in given.items() if not argument.keyword_only],
                {argument.name: value for argument, value in given.items() if argument.keyword_only},
            )
            return self._outcome(returned, given)
