"""Which names CANN's tools can take. They paste them into C++, Python and file patterns."""

import re

from opgen.spec.names import C_MACROS

_CPP_WORDS = C_MACROS | frozenset(
    "alignas alignof and_eq asm auto bitand bitor bool case catch char char16_t char32_t compl const "
    "const_cast constexpr decltype default delete do double dynamic_cast enum explicit export extern false "
    "float friend goto half inline int long main mutable namespace new noexcept not_eq nullptr operator "
    "or_eq private protected public register reinterpret_cast short signed sizeof static static_assert "
    "static_cast std struct switch template this thread_local throw true typedef typeid typename union "
    "unsigned using virtual void volatile wchar_t xor xor_eq AscendC opgen "
    "char8_t co_await co_return co_yield concept consteval constinit requires typeof".split()
)
_C_TYPES = re.compile(r"(u?int(\d+|ptr)|s?size|ptrdiff|bfloat16|float|double|div|time|event|pipe)_t")
# Variables of the compile script and of the aclnn functions that CANN writes for an operator.
_TOOL_WORDS = frozenset(
    "arg ascendc_api_version ascendc_api_version_file ascendc_api_version_header_path ascendc_src_dir "
    "ascendc_src_dir_ex ascendc_src_file attr bisheng bisheng_path code_channel compile_op "
    "custom_all_compile_options custom_all_compile_options_soc custom_compile_options "
    "custom_compile_options_soc executor get_code_channel get_current_build_config get_dtype_fmt_options "
    "get_kernel_source impl_mode isinstance kernel_name op_info op_type options origin_func_name os re "
    "result shutil soc_short soc_version src stream tikcpp_path tiling workspace".split()
)
# What an operator's definition and its prototype use in the class that its op type names.
_TAKEN_OP_TYPES = C_MACROS | frozenset(
    "Attr Input OpAICoreConfig OpAICoreDef OpAttrDef OpDef OpParamDef OPTIONAL Operator Option Output "
    "REQUIRED Tensor TensorDesc TensorType".split()
)
# ops-math sorts op_host/*.cpp into libraries by these.
_FILE_PATTERNS = ("_tiling", "_infershape")


def op_type(stem: str) -> str:
    return "".join(word[:1].upper() + word[1:] for word in stem.split("_"))


def cann_stem(stem: str) -> str:
    """The name that CANN's tools give their files, from the op type. `log_1p` comes back as `log1p`."""
    return re.sub(r"(?<=[^A-Z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", "_", op_type(stem)).lower()


def fault_in_stem(stem: str) -> str:
    """Why this cannot name an operator's folder, files and kernel entry, or ""."""
    if stem in _CPP_WORDS or _C_TYPES.fullmatch(stem):
        return f"its kernel entry would be a C++ function called '{stem}'; give it a --prefix"
    if op_type(stem) in _TAKEN_OP_TYPES:
        return f"CANN's headers use its op type '{op_type(stem)}' for themselves; give it a --prefix"
    if pattern := next((pattern for pattern in _FILE_PATTERNS if pattern in stem), ""):
        return f"ops-math would take all its files for *{pattern}*.cpp; rename it"
    return ""


def is_prefix(text: str) -> bool:
    return bool(re.fullmatch(r"[a-z][a-z0-9]{0,31}", text))


class NameBook:
    """Gives each input, output and attribute a name of its own, which is the user's where that can be."""

    def __init__(self, users: list[str]) -> None:
        self._taken = set(users)

    def of_user(self, name: str) -> str:
        return self.new(f"{name}_value") if name in _CPP_WORDS | _TOOL_WORDS else name

    def new(self, name: str) -> str:
        while name in self._taken or name in _CPP_WORDS | _TOOL_WORDS:
            name += "_value"
        self._taken.add(name)
        return name
