"""Reading opgen.yaml."""

from dataclasses import dataclass

from opgen.chips import DEFAULT_SOC, Soc, find_soc
from opgen.errors import UsageError
from opgen.spec.document import parse_document
from opgen.spec.load import check_version
from opgen.spec.names import fault_in_package_name
from opgen.spec.source import Problem, Source, SpecError

DEFAULT_PACKAGE = "ascend_ops"


@dataclass(frozen=True)
class Settings:
    package: str = DEFAULT_PACKAGE
    socs: tuple[Soc, ...] = (find_soc(DEFAULT_SOC),)  # the chips whose output generated/ keeps
    license_header: str = ""  # for exported files


def load_settings(source: Source) -> Settings:
    problems: list[Problem] = []
    fields = parse_document(source, problems).fields(["version", "package", "socs", "license_header"])
    if not check_version(fields.get("version")):
        raise SpecError(problems[-1])
    package = fields["package"].text() if "package" in fields else None
    if package and (fault := fault_in_package_name(package.value)):
        message = f"'{package.value}' cannot name the package: {fault}"
        problems.append(Problem(package.span, message, "choose another name"))
    socs = []
    for word in fields["socs"].words() if "socs" in fields else []:
        try:
            socs.append(find_soc(word.value))
        except UsageError as error:
            message, _, hint = str(error).partition(". ")
            problems.append(Problem(word.span, message, hint))
    header = fields["license_header"].text() if "license_header" in fields else None
    if problems:
        raise SpecError(*problems)
    return Settings(
        package.value if package else DEFAULT_PACKAGE,
        tuple(socs) or Settings.socs,
        header.value if header else "",
    )
