"""`opgen explain`: how a call is tiled, and where its modelled time goes."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from opgen.cli.options import JsonOption, KernelOption, Operator, SocOption
from opgen.cli.terminal import err, out, print_json, progress_bar
from opgen.cli.text_table import table
from opgen.cli.timing_options import Arguments, Dtypes, Layouts, Ranges, Shapes, require_backward
from opgen.disk import write_report
from opgen.errors import UsageError
from opgen.project.project import current_project
from opgen.toolchain.installed import require_package

if TYPE_CHECKING:
    from opgen.speed.wording import Table
    from opgen.speed.workbench import Workbench

_JOB = "opgen.speed.explanation:explain_call"


def _show_facts(facts: Mapping[str, str]) -> None:
    for name, text in facts.items():
        if text:
            out.print(f"  {name:<11} {text}")


def _show_table(title: str, content: "Table") -> None:
    if content.rows:
        out.print(f"\n{title}", style="bold")
        out.print(table(content.titles, content.rows, content.numbers))


def show(explanation: dict[str, Any]) -> None:
    from opgen.speed import wording

    launches = explanation["launches"]
    out.print(f"{explanation['call']} on the {explanation['soc']}", style="bold")
    _show_facts(
        {
            "time": f"{explanation['modelled_us']:.2f} us, modelled, in {len(launches)} launch(es)",
            "bound": explanation["bound"],
            "roofline": wording.roofline(explanation),
            "traffic": wording.traffic(explanation),
            "values": wording.values(explanation),
            "computed": wording.computed(explanation),
            "not timed": wording.left_out(explanation),
        }
    )
    for number, launch in enumerate(launches, 1):
        out.print(f"\nLaunch {number}: {launch['kernel']}, in the {explanation['style']} style", style="bold")
        own_time = f"{launch['modelled_us']:.2f} us, bound by {launch['bound']}"
        for cause in wording.causes(launch):
            _show_facts({"because": cause})
        _show_facts(
            {
                "tiling key": wording.tiling_key(launch),
                **({"time": own_time, "roofline": wording.roofline(launch)} if len(launches) > 1 else {}),
                "launch": f"{launch['launch_us']:.2f} us, with {launch['argument_bytes']} bytes of arguments",
                "busy": ", ".join(f"{pipe} {share:.0%}" for pipe, share in wording.busy(launch).items()),
                "L2": wording.l2(launch),
            }
        )
        _show_table(
            f"Core split: {launch['cores']} of {explanation['vector_cores']}", wording.core_split(launch)
        )
        _show_table("Copies of the first core", wording.copies(launch))
        _show_table(
            f"UB map: {launch['ub']['bytes']:,} of {launch['ub']['budget']:,} bytes", wording.ub_map(launch)
        )
        _show_table("Instructions of the mean core", wording.instructions(launch))


def _write(path: Path, text: str) -> None:
    write_report(path, text.encode())
    err.print(f"Wrote {path}")


def _show_ir(bench: "Workbench", op: str, dtype_names: Sequence[str], as_json: bool) -> None:
    from opgen.emit.ir_listing import ir_sections
    from opgen.project.compile import plan_project
    from opgen.styles import STYLES

    planned = plan_project(bench.project, [bench.soc.arch], [op], STYLES.get(bench.style or ""))
    if not planned:
        raise UsageError(f"{op} runs only on the AI CPU, whose code has no IR beyond the graph")
    listed = {dtype.value: dtype for dtype in planned[0].operator.spec.dtypes}
    if unknown := [name for name in dtype_names if name not in listed]:
        raise UsageError(f"{op} does not list '{unknown[0]}'. With --ir, --dtype takes: {', '.join(listed)}")
    sections = [
        (kernel.operator.name, section)
        for kernel in planned[0].kernels
        for section in ir_sections(kernel, [listed[name] for name in dtype_names])
    ]
    if as_json:
        print_json({"op": op, "sections": [{"op": name, **section._asdict()} for name, section in sections]})
        return
    for name, (ir, title, lines) in sections:
        out.print(", ".join(filter(None, [f"{name}: {ir}", title])), style="bold")
        out.print("".join(f"  {line}\n" for line in lines), soft_wrap=True)


def explain(
    op: Operator,
    shapes: Shapes = None,
    dtypes: Dtypes = None,
    arguments: Arguments = None,
    ranges: Ranges = None,
    layouts: Layouts = None,
    backward: Annotated[
        bool, typer.Option("--backward", help="Explain the call's gradients instead.")
    ] = False,
    compute: Annotated[
        bool, typer.Option("--compute", help="Compute all of a large call, and not just a sample of it.")
    ] = False,
    soc: SocOption = None,
    kernel: KernelOption = None,
    as_json: JsonOption = False,
    html: Annotated[
        Path | None,
        typer.Option(dir_okay=False, help="Write a page with the UB map, the timeline and the roofline."),
    ] = None,
    trace: Annotated[
        Path | None, typer.Option(dir_okay=False, help="Write the timeline as a Chrome trace, for Perfetto.")
    ] = None,
    ir: Annotated[
        bool, typer.Option("--ir", help="Show the operator in each IR instead. It builds and runs nothing.")
    ] = False,
) -> None:
    """Show how one call is tiled, and where its modelled time goes. It runs on the simulator."""
    from opgen.speed.chrome_trace import chrome_trace
    from opgen.speed.page import page
    from opgen.speed.request import parse_requests
    from opgen.speed.workbench import open_workbench

    bench = open_workbench(current_project(), "explain", [op], soc, kernel)
    if ir:
        if shapes or arguments or ranges or layouts or backward or compute or html or trace:
            raise UsageError(
                "--ir shows the code for all calls, so it takes only --dtype, --soc, --kernel and --json"
            )
        _show_ir(bench, op, dtypes or (), as_json)
        return
    planned = bench.plan([op])
    spec = planned[0].operator.spec
    request, *more = parse_requests(
        spec, shapes or (), dtypes or (), arguments or (), ranges or (), layouts or ()
    )
    if more:
        raise UsageError(
            "explain takes one call. For another tensor of it, write --shape NAME=... or --dtype NAME=..."
        )
    if backward:
        require_backward(planned[0].operator)
        request = replace(request, backward=True)
    require_package("torch", "opgen explain")
    with bench.hold():
        with progress_bar("Building for the simulator") as progress:
            folder = bench.build(bench.render(planned), [op], progress)
        explanation = bench.run(_JOB, [op, request, compute], [folder], {"OPGEN_SIM_DETAIL": "1"})

    # Files come first, since a reader such as `head` may end the output early.
    if html:
        _write(html, page(explanation))
    if trace:
        _write(trace, json.dumps(chrome_trace(explanation)) + "\n")
    if as_json:
        print_json(explanation)
    else:
        show(explanation)
