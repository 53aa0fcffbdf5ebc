"""An explanation's timelines in the Trace Event format, which Perfetto and chrome://tracing open."""

from opgen.speed.ub_map import Record
from opgen.speed.wording import PIPES

_LAUNCHES = 0  # the process that they are drawn in; a core's is one more than its number


def _label(what: str, pid: int, tid: int, **args: object) -> Record:
    return {"ph": "M", "name": what, "pid": pid, "tid": tid, "args": args}


def _span(name: str, pid: int, tid: int, start: float, duration: float, **args: object) -> Record:
    times = {"ts": round(start, 4), "dur": duration}
    return {"ph": "X", "name": name, "pid": pid, "tid": tid, **times, "args": args}


def chrome_trace(explanation: Record) -> Record:
    launches, threads = explanation["launches"], {pipe: at for at, pipe in enumerate(PIPES)}
    events = [_label("process_name", _LAUNCHES, 0, name=f"launches (modelled, {explanation['soc']})")]
    for core in sorted({event["core"] for launch in launches for event in launch["timeline"]}):
        events.append(_label("process_name", core + 1, 0, name=f"core {core}"))
        for pipe, tid in threads.items():
            events.append(_label("thread_name", core + 1, tid, name=PIPES[pipe]))
            events.append(_label("thread_sort_index", core + 1, tid, sort_index=tid))
    start = 0.0
    for launch in launches:
        facts = {key: launch[key] for key in ("bound", "cores", "timeline_truncated")}
        events.append(_span(launch["kernel"], _LAUNCHES, 0, start, launch["modelled_us"], **facts))
        for event in launch["timeline"]:
            where, when = (event["core"] + 1, threads[event["pipe"]]), start + event["start_us"]
            events.append(_span(event["name"], *where, when, event["duration_us"], source=event["source"]))
        start += launch["modelled_us"]
    about = {"call": explanation["call"], "times": "modelled"}
    return {"traceEvents": events, "displayTimeUnit": "ns", "otherData": about}
