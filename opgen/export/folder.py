"""An operator's exported folder, as one pure function to {path: text}."""

from dataclasses import dataclass, replace

from opgen.chips import Soc
from opgen.emit.literals import comment_lines
from opgen.emit.tree import MARK
from opgen.emit.wrapping import within_columns
from opgen.errors import Unexportable
from opgen.export.aicpu import support
from opgen.export.aicpu.files import aicpu_files
from opgen.export.atvoss.files import atvoss_files
from opgen.export.build_files import cmake_files, with_standard_guards
from opgen.export.core_files import core_files, definition_file
from opgen.export.example.files import example_files
from opgen.export.gradient import gradient_interface, why_no_gradient
from opgen.export.host_files import host_files
from opgen.export.includes import self_contained
from opgen.export.interface import Interface, describe
from opgen.export.license import with_license_header
from opgen.export.limits import needs_torch_package, unexportable
from opgen.export.readme import readme
from opgen.export.steps import has_steps
from opgen.ir.operator import Operator
from opgen.schedule.styles import refusal, refused, torch_style
from opgen.spec.source import SpecError
from opgen.styles import AICPU, ATVOSS, REG, SIMT, VECTOR, Style

README = "README.md"


@dataclass(frozen=True)
class Recipe:
    """What a folder is made from, besides the spec."""

    soc: Soc
    styles: tuple[Style, ...]  # an AI Core style, aicpu, or one of each in that order
    prefix: str = ""
    for_vllm_ascend: bool = False
    is_single: bool = False  # one .asc file for torch, and no operator of the registry
    is_gradient: bool = False


@dataclass(frozen=True)
class Folder:
    interface: Interface
    recipe: Recipe
    files: dict[str, str]

    @property
    def place(self) -> str:
        return self.interface.stem

    @property
    def operator_name(self) -> str:
        return self.interface.operator.name


@dataclass(frozen=True)
class SingleFolder:
    operator_name: str
    place: str
    recipe: Recipe
    files: dict[str, str]


AnyFolder = Folder | SingleFolder


def is_starter(path: str) -> bool:
    """Whether it is a file that users take over by editing it, or by writing their own."""
    return path == README or path.startswith("examples/")


def _with_mark(path: str, text: str, source: str) -> str:
    if path.endswith(".json"):
        return text
    origin = "" if "/_common/" in path else f" from {' '.join(comment_lines(source))}"
    mark = (
        f"{MARK}{origin}. {'Once you edit it, opgen leaves it alone' if is_starter(path) else 'Do not edit'}."
    )
    if path == README:
        return f"<!-- {mark.replace('>', '&gt;')} -->\n{text}"
    return f"{'#' if path.endswith('.txt') else '//'} {mark}\n{text}"


def marked(files: dict[str, str], source: str, license_header: str) -> dict[str, str]:
    return {
        path: with_license_header(path, _with_mark(path, text, source), license_header)
        for path, text in sorted(files.items())
    }


def _own_files(interface: Interface, recipe: Recipe) -> dict[str, str]:
    files: dict[str, str] = {}
    arch = recipe.soc.arch
    for style in recipe.styles:
        if not interface.is_gradient and (reason := refusal(style, interface.operator)):
            raise SpecError(refused(style, interface.operator, reason, arch))
        if style is not AICPU:
            files |= definition_file(interface, arch)
            files |= atvoss_files(interface, arch) if style is ATVOSS else core_files(interface, arch, style)
        elif problems := support.problems(interface.widened):
            raise SpecError(*problems)
        else:
            files |= aicpu_files(interface)
    # The user's own C++ keeps its lines, which errors name.
    return {
        path: text if text.startswith("#line") or not path.endswith((".h", ".cpp")) else within_columns(text)
        for path, text in (host_files(interface) | files).items()
    }


def gradient_recipe(operator: Operator, recipe: Recipe) -> Recipe:
    """In the style of the torch package's gradient, but that threads take no part in steps."""
    arch, asked = recipe.soc.arch, recipe.styles[0]
    style = VECTOR if why_no_gradient(operator) else torch_style(operator.backward or operator, arch, asked)
    is_beyond_threads = style is SIMT and has_steps(operator, is_gradient=True)
    return replace(recipe, styles=(REG if is_beyond_threads else style,), is_gradient=True)


def interface_of(operator: Operator, package: str, recipe: Recipe) -> Interface:
    """Raises Unexportable."""
    forward = describe(operator, package, recipe.prefix, on_aicpu=AICPU in recipe.styles)
    return gradient_interface(forward) if recipe.is_gradient else forward


def _documents(interface: Interface, recipe: Recipe) -> dict[str, str]:
    examples = example_files(interface, has_definition=recipe.styles != (AICPU,))
    text = readme(interface, recipe.soc.arch, recipe.styles, next(iter(examples), None))
    return {README: text} | {path: within_columns(example) for path, example in examples.items()}


def render_folder(operator: Operator, package: str, recipe: Recipe, license_header: str = "") -> Folder:
    """Raises a SpecError with the reason if the registry layout cannot hold the operator."""
    try:
        if operator.has_row_body:
            raise Unexportable("its custom body takes rows, which only the torch package can give it")
        if need := needs_torch_package(operator):
            raise Unexportable(need)
        interface = interface_of(operator, package, recipe)
        files = with_standard_guards(self_contained(_own_files(interface, recipe)))
        files |= cmake_files(interface, recipe.for_vllm_ascend, has_definition=recipe.styles != (AICPU,))
        files |= _documents(interface, recipe)
    except Unexportable as reason:
        raise unexportable(operator, reason, recipe.is_gradient) from reason
    return Folder(interface, recipe, marked(files, operator.spec.path, license_header))
