"""The probes of launches: their arguments, their times and their errors."""

import struct
from collections.abc import Callable, Iterator

from opgen.chips import Arch
from opgen.probe.model import Output, Probe, Question, Reading
from opgen.styles import SIMT

_POINTER_BYTES = 8
_WORTHWHILE_GAIN = 1.1
_SYNCHRONISATION_TIMED_OUT = 507046

_SIZE_MATTERS = {
    256: "Specialised kernels pass up to this much, so some operators would not build or not run.",
    1024: "General kernels pass up to this much, so some operators would not build, or would fail on "
    "broadcasts, views and mixed dtypes.",
    2048: "Of the catalog, only rotary_embedding passes over 1,024 bytes. It would not build, or would fail "
    "on views of several dimensions.",
    4096: "This is the most that a generated kernel may pass. Operators on long lists of tensors do, so they "
    "would not build or not run.",
}
_OPERAND_FLAGS = ("operand.isInQueue", "operand.isLasting", "operand.hasSpare", "operand.bypassesL2")
_FLAGS = (*_OPERAND_FLAGS, "phase", "isReduced", "isPaired", "isKept", "isCopied", "isAdded", "isSummed")
# Neighbouring bits differ, and the two layouts have them the other way round.
_FIELDS = {
    "of[0].stride": "-123456789",
    "of[1].bits": "0x7F800001",
    "of[0].operand.word": "0xBEEF",
    "of[0].operand.stored": "opgen::Dtype::kBfloat16",
    "of[1].operand.source": "opgen::Source::kIota",
    "of[0].passes": "0x5A",
    "of[1].partner": "7",
    "of[1].repeats": "opgen::rows::Repetition::kBand",
    "of[0].colStride": "2",
    "of[1].colStride": "1",
    "of[0].runDims": "5",
    "of[1].runDims": "2",
    **{f"of[{n}].{flag}": str((n + at) % 2) for n in (0, 1) for at, flag in enumerate(_FLAGS)},
}


def _yes(truth: object) -> str:
    return "yes" if truth else "no"


def _argument_size(size: int) -> Probe:
    name, count = f"arguments_{size}", (size - _POINTER_BYTES) // 4

    def read(output: Output) -> Reading:
        words = output.words
        wrong = [4 * at + _POINTER_BYTES for at in range(count) if words[at] != at + 1]
        return Reading({f"{size} bytes": f"wrong from byte {wrong[0]}" if wrong else "all arrive"})

    asks = f"Does a kernel get {size:,} bytes of arguments?"
    question = Question(name, asks, _SIZE_MATTERS[size], read)
    # A kernel that the runtime will not load could take the rest of its program with it.
    program = "arguments" if size <= 1024 else name
    return Probe(name, program, "argument_size.asc.j2", {"words": count}, (question,))


def _argument_fields() -> Probe:
    question = Question(
        "argument_fields",
        "Do bit-fields, unions and enums in a kernel's arguments arrive as the host set them?",
        "All general kernels pass them, so broadcasts, views, mixed dtypes and long rows would be wrong.",
        lambda output: Reading({field: f"{output.words[at]:#x}" for at, field in enumerate(_FIELDS)}),
    )
    return Probe(question.name, question.name, "argument_fields.asc.j2", {"fields": _FIELDS}, (question,))


def _halves(case: str) -> Callable[[Output], Reading]:
    def read(output: Output) -> Reading:
        if not output.data:
            raise LookupError
        bits = sorted({*struct.iter_unpack("<H", output.data)})
        return Reading({case: " or ".join(f"{value:#06x}" for (value,) in bits[:3])})

    return read


def _l2_gain(output: Output) -> Reading:
    gain = output.notes["add_through_l2"] / max(output.notes["add_past_l2"], 1)
    effect = "faster" if gain > _WORTHWHILE_GAIN else "slower" if gain < 1 / _WORTHWHILE_GAIN else "no faster"
    return Reading({"an add of 384 MiB with the hint is": effect}, {"speed-up": round(gain, 2)})


def _times() -> Iterator[Probe]:
    copies = Question(
        "copies",
        "Does a copy through UB on all cores arrive?",
        "No operator that uses several cores would work.",
        _halves("the last 16 KiB"),
    )
    times = {
        "launch_one_core": "an empty launch on one core",
        "launch_all_cores": "an empty launch on all cores",
        "launch_long_arguments": "an empty launch with 1,024 bytes of arguments",
        "copy_one_core": "a copy of 1 MiB on one core",
        "copy_all_cores": "a copy of 16 MiB on all cores",
    }
    yield Probe("copies", "times", "times.asc.j2", {"function": "LaunchesAndCopies"}, (copies,), times=times)
    values = Question(
        "l2_hint_values",
        "Are inputs that bypass L2 read correctly?",
        "Calls on tensors that outgrow L2 would be wrong.",
        _halves("the last 16 KiB of the sum"),
    )
    gain = Question(
        "l2_hint_gain",
        "Does SetL2CacheHint speed up a kernel whose tensors outgrow L2?",
        "Results are the same, but calls on such tensors take longer than `opgen explain` says.",
        _l2_gain,
        is_harmless=True,
    )
    times = {"add_through_l2": "an add of 384 MiB", "add_past_l2": "the same with the L2 hint"}
    yield Probe("l2_hint", "times", "times.asc.j2", {"function": "L2Hint"}, (values, gain), times=times)


def _refused_launch(output: Output) -> Reading:
    notes = output.notes
    answers = {
        "a good launch sets it": _yes(notes["status_after_good_launch"]),
        "a launch of 0 blocks sets it": _yes(notes["status_after_bad_launch"]),
        "reading clears it": _yes(not notes["status_when_asked_again"]),
        "the next launch works": _yes(notes["next_launch_works"]),
    }
    return Reading(answers, {name: notes[name] for name in ("status_at_start", "status_after_bad_launch")})


def _trap_status(output: Output) -> Reading:
    status = output.notes["status_of_synchronisation"]
    effect = "times out" if status == _SYNCHRONISATION_TIMED_OUT else "fails" if status else "succeeds"
    return Reading({"the next synchronisation": effect}, {"status": status})


def _after_trap(output: Output) -> Reading:
    stored = output.notes["stored_after_trap"]
    answers = {
        "the message names the kernel": _yes(output.notes["names_kernel"]),
        "a store after Trap() arrives": "memory cannot be read" if stored < 0 else _yes(stored),
        "the next launch works": _yes(output.notes["next_launch_works"]),
    }
    return Reading(answers)


def _errors() -> Iterator[Probe]:
    refused = Question(
        "refused_launch",
        "Does aclrtGetLastError report a launch that the runtime refuses, and only such a launch?",
        "Operators raise when it reports one. Otherwise a failed launch would return unwritten results, or a "
        "good one would raise.",
        _refused_launch,
    )
    yield Probe(refused.name, "errors", "errors.asc.j2", {"function": "RefusedLaunch"}, (refused,))
    status = Question(
        "trap",
        "Does Trap() make the next synchronisation fail?",
        "An index out of range or an integer divisor of zero would not raise.",
        _trap_status,
    )
    after = Question(
        "after_trap",
        "After Trap(), does the message name the kernel, and does the device go on working?",
        "After a bad index or divisor, the error may not name the operator, and the process may have to be "
        "restarted.",
        _after_trap,
        is_harmless=True,
    )
    yield Probe(status.name, "errors", "errors.asc.j2", {"function": "StoppedKernel"}, (status, after))


def _thread_trap() -> Probe:
    question = Question(
        "trap/simt",
        "Does __trap() in one thread make the next synchronisation fail?",
        "In simt kernels, an index out of range or an integer divisor of zero would not raise.",
        _trap_status,
    )
    return Probe(question.name, "thread_trap", "thread_trap.asc.j2", {}, (question,))


def launch_probes(arch: Arch) -> Iterator[Probe]:
    """Those that may leave the device unusable come last."""
    yield _argument_fields()
    yield from _times()
    yield from map(_argument_size, _SIZE_MATTERS)
    yield from _errors()
    if arch in SIMT.archs:
        yield _thread_trap()
