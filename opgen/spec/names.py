"""Which names can stand in a schema, in Python and in C++."""

import ast
import keyword
import re
import sys

MAX_NAME_LENGTH = 64
_DOTTED_NAME = re.compile(r"\w+(\.\w+)*[.:]\w+")  # of a function, with its module
_LONGEST_REFERENCE = 500
_IN_A_REFERENCE = (
    *(ast.Expression, ast.Name, ast.Attribute, ast.Subscript, ast.Call, ast.keyword, ast.Load),
    *(ast.Constant, ast.Tuple, ast.List, ast.Dict, ast.UnaryOp, ast.USub),
)

# Words of PyTorch's schema language, beyond Python's keywords.
_SCHEMA_WORDS = frozenset(["NoneType", "Ellipsis"])
# Attributes that torch.ops gives every namespace.
_NAMESPACE_ATTRIBUTES = frozenset(["name"])
# Modules and operator namespaces that a generated package must not hide, and attributes of torch.ops.
_TAKEN_PACKAGES = frozenset(
    "aten atb build c10d cmake csrc dist npu numpy opgen prim prims pytest quantized setup tests torch "
    "torch_npu higher_order import_module load_library loaded_libraries".split()
)
# Such a package builds and may run, so a project that has one still opens. But opgen test would import it.
_OUR_DEPENDENCIES = frozenset("torchgen typing_extensions sympy yaml rich typer jinja2 filelock".split())
# Of the compiler and the C library. They are replaced wherever a name stands without a suffix.
C_MACROS = frozenset(
    "errno linux math_errhandling sched_priority stderr stdin stdout unix "
    "BUFSIZ EOF HUGE_VAL INFINITY MAXFLOAT M_E M_PI NAN NDEBUG NULL".split()
)
CPP_KEYWORDS = frozenset(
    "alignas alignof and_eq asm auto bitand bitor bool case catch char char16_t char32_t char8_t co_await "
    "co_return co_yield compl concept const const_cast consteval constexpr constinit decltype default delete "
    "do double dynamic_cast enum explicit export extern false float friend goto inline int long mutable "
    "namespace new noexcept not_eq nullptr operator or_eq private protected public register reinterpret_cast "
    "requires short signed sizeof static static_assert static_cast struct switch template this thread_local "
    "throw true typedef typeid typename typeof union unsigned using virtual void volatile wchar_t xor xor_eq "
    "and break class continue else for if not or return try while int32_t uint32_t uint8_t GM_ADDR".split()
)


def fault_in_name(name: str) -> str:
    """Why a name cannot be used, or "". C++ keywords can, as generated code adds a suffix to each name."""
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]*", name):
        return "a name starts with a letter and holds only ASCII letters, digits and '_'"
    if len(name) > MAX_NAME_LENGTH:
        return f"a name has at most {MAX_NAME_LENGTH} characters"
    if keyword.iskeyword(name) or name in _SCHEMA_WORDS:
        return "it is a keyword in Python or in PyTorch's schemas"
    return ""


def fault_in_op_name(name: str) -> str:
    return "torch.ops uses it for itself" if name in _NAMESPACE_ATTRIBUTES else fault_in_name(name)


def fault_in_package_name(name: str) -> str:
    if name in _TAKEN_PACKAGES or name in sys.stdlib_module_names:
        return "it would hide a module, a folder or an operator namespace of that name"
    if name in C_MACROS:
        return "it is a macro in C++"
    return fault_in_name(name)


def fault_in_new_package_name(name: str) -> str:
    if name in _OUR_DEPENDENCIES:
        return "it would hide a module that torch or opgen imports"
    return fault_in_package_name(name)


def parse_reference(text: str) -> tuple[str, ast.Expression] | None:
    """MODULE:EXPRESSION, such as model:net.layers.0.norm or torch.nn:RMSNorm(8, eps=1e-6)."""
    module, _, rest = text.partition(":")
    if not re.fullmatch(r"\w+(\.\w+)*", module) or len(text) > _LONGEST_REFERENCE or not text.isprintable():
        return None
    rest = re.sub(r"\(.*\)|\.(\d+)\b", lambda found: f"[{found[1]}]" if found[1] else found[0], rest)
    try:
        tree = ast.parse(rest, mode="eval")
    except SyntaxError:
        return None
    return (module, tree) if all(isinstance(node, _IN_A_REFERENCE) for node in ast.walk(tree)) else None


def is_reference(text: str) -> bool:
    return bool(_DOTTED_NAME.fullmatch(text) or parse_reference(text))
