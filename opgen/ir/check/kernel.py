"""The rules of the kernel IR: scopes, element types, and the order in which a queue's buffers go round."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping

from opgen.ir import expressions as ex
from opgen.ir import kernel as ir
from opgen.ir.check import MalformedIr, malformed
from opgen.ir.expressions import Expr, Scalar, TypeParameter, Var
from opgen.ir.instructions import COMPARISONS, Op
from opgen.ir.routine import Move

Binding = Mapping[TypeParameter, Scalar]
# Those whose operands are of another type than their result.
_CONVERTING = {Move.CAST, Op.TO_INT, Op.TO_FLOAT, Op.SELECT, Op.ANY, *COMPARISONS}


def _fault(statement: ir.Statement, problem: str) -> MalformedIr:
    return malformed("kernel", problem, statement.source)


def _holds(condition: Expr, types: Binding) -> bool:
    match condition:
        case ex.IsType(parameter, candidate):
            return types[parameter] is candidate
        case ex.Not(operand):
            return not _holds(operand, types)
        case ex.Binary("==", left, right):
            return ex.evaluate(left, {}, types) == ex.evaluate(right, {}, types)
    assert isinstance(condition, ex.Binary), condition
    return (all if condition.op == "&&" else any)(_holds(side, types) for side in condition.operands)


def _instantiated(block: ir.Block, types: Binding) -> Iterator[ir.Statement]:
    """In order, with only those arms that the compiler keeps. What runs either early or late comes once."""
    for at, statement in enumerate(block):
        match statement:
            case ir.If([(Expr() as test, body)], False) if ir.when(ex.negated(test), *body) in block[:at]:
                continue
        if isinstance(statement, ir.If) and statement.is_static:
            taken = (arm for test, arm in statement.arms if test is None or _holds(test, types))
            yield from _instantiated(next(taken, ()), types)
            continue
        yield statement
        for inner in statement.blocks:
            yield from _instantiated(inner, types)


def _check_scopes(block: ir.Block, visible: set[str]) -> None:
    """A name that begins like kName, has a namespace or is built in needs no declaration."""
    visible = set(visible)
    for statement in block:
        for var in (var for use in statement.uses for var in ex.variables(use)):
            is_constant = (
                "::" in var.name
                or var.name == "threadIdx"
                or (var.name[0] == "k" and var.name[1:2].isupper())
            )
            if var.name not in visible and not is_constant:
                raise _fault(statement, f"{var.name} is not declared where it is used")
        if declared := statement.declares:
            if declared.name in visible:
                raise _fault(statement, f"{declared.name} is declared twice")
            visible.add(declared.name)
        for inner in statement.blocks:
            _check_scopes(
                inner, visible | ({statement.index.name} if isinstance(statement, ir.For) else set())
            )


def _check_types(statement: ir.Statement, types: Binding) -> None:
    def tensors(*expressions: Expr) -> list[tuple[ex.Memory, ex.ElementType]]:
        found = [each.type for each in expressions if isinstance(each.type, ex.Tensor)]
        return [(t.memory, types.get(t.element, t.element)) for t in found]  # type: ignore[arg-type]

    if isinstance(statement, ir.Copy):
        memories, elements = zip(*tensors(statement.target, statement.origin), strict=True)
        if set(memories) != set(ex.Memory) or len(set(elements)) > 1:
            raise _fault(statement, "a copy is not between like elements of GM and UB")
    elif isinstance(statement, ir.Assign) and len(set(tensors(statement.var, statement.value))) > 1:
        raise _fault(statement, f"{statement.var.name} is given a tensor of another type")
    elif isinstance(statement, ir.Compute):
        every = tensors(statement.target, *statement.operands)
        if any(memory is ex.Memory.GM for memory, _ in every):
            raise _fault(statement, f"{statement.op.value} works on GM")
        if statement.op not in _CONVERTING and len(set(every)) > 1:
            raise _fault(statement, f"{statement.op.value} mixes element types")


def _check_queues(methods: Iterable[list[ir.Statement]], allocated: set[Var]) -> None:
    """The methods are in the order in which a tile meets them."""
    rounds: dict[Var, list[ir.Queueing]] = defaultdict(list)
    for statements in methods:
        handed_over = set[Var]()
        for statement in statements:
            used = {var for use in statement.uses for var in ex.variables(use)}
            if missing := {var for var in used if isinstance(var.type, ex.Storage)} - allocated:
                raise _fault(statement, f"{missing.pop().name} has no room in UB")
            if isinstance(statement, ir.QueueOp):
                rounds[statement.queue].append(statement.op)
                if statement.op.takes:
                    handed_over.discard(statement.tensor)
                    continue
            if stale := used & handed_over:
                raise _fault(statement, f"{stale.pop().name} is used after it went back to its queue")
            if isinstance(statement, ir.QueueOp):
                handed_over.add(statement.tensor)
    for queue, steps in rounds.items():
        if steps != list(ir.Queueing) * max(len(steps) // len(ir.Queueing), 1):
            raise malformed("kernel", f"{queue.name} goes through {', '.join(step.value for step in steps)}")


def check_function(function: ir.Function, members: Iterable[Var] = ()) -> None:
    _check_scopes(function.body, {var.name for var in (*function.parameters, *members)})


def check_class(kernel: ir.KernelClass, bindings: Iterable[Binding]) -> None:
    """Init is its first method, and its private ones are in the order of their work."""
    init, *rest = kernel.public
    for method in (*kernel.public, *kernel.private):
        check_function(method, kernel.members)
    for types in bindings:
        methods = [list(_instantiated(method.body, types)) for method in (init, *kernel.private, *rest)]
        for statement in (statement for method in methods for statement in method):
            _check_types(statement, types)
        _check_queues(methods, {each.storage for each in methods[0] if isinstance(each, ir.Alloc)})
