"""The options that the kernel benchmarks share."""

import argparse
from pathlib import Path


def common_parser(description: str, baseline_help: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add(
        "ops", nargs="*", metavar="OP[:ARG=VALUE]", help="of the project that you are in, or else the catalog"
    )
    add("--dtype", action="append", default=[], help="one or more, with commas (default: float32)")
    add("--soc", help="a family or a model (default: the project's first)")
    add(
        "--baseline",
        action="append",
        default=[],
        metavar="[OP=]PATH",
        help=f"{baseline_help}; for the operator that it is named after",
    )
    add(
        "-I", dest="includes", action="append", default=[], type=Path, metavar="DIR", help="for the baselines"
    )
    return parser
