"""ACTION.md from outside: ours, a bare loop and, if its command is given, PhyAgentOS."""

from __future__ import annotations

import contextlib
import random
import sqlite3
import statistics
import time
from collections.abc import Iterator

import file_protocol_probe as probe
from harness import MIB, Options, Row, resident_mib, rust_bench, wait_until

SAMPLES = 100
ROUNDS = 3
BURST = 1000
IDLE_S = 20
# A finished entry stays in the file for 10 s.
RETIRING_S = 15
# PhyAgentOS 0.1.4.post4 at its defaults, by the same probe on a machine of the same size.
EARLIER = {"latency_ms": 796.0, "rss_mib": 65.3, "cpu_percent": 0.08}


def settings(
    command: list[str], *flags: str, action: tuple[str, str] = ("wait", '{"seconds": 0}')
) -> probe.Settings:
    return probe.parse_settings(
        ["--action-type", action[0], "--parameters", action[1], *flags, "--", *command]
    )


def ours(options: Options, *flags: str) -> probe.Settings:
    return settings(
        [options.binary, "watchdog", "--driver", "simulation", "--workspace", probe.PLACEHOLDER], *flags
    )


def original(command: list[str], *flags: str) -> probe.Settings:
    """It has no `wait`, but its simulated `move_to` returns at once."""
    return settings(command, *flags, action=("move_to", '{"x": 10, "y": 0, "z": 5}'))


def peer_name(options: Options) -> str:
    return "PhyAgentOS" if options.original else "PhyAgentOS, as measured earlier"


def require_completed(peer: probe.Peer) -> None:
    if set(peer.statuses()) != {"completed"}:
        raise RuntimeError(f"not every action completed: {peer.statuses()}")


def one_action_ms(peer: probe.Peer) -> float:
    ids, written = peer.submit(1)
    peer.wait_finished(ids)
    return 1000 * (time.perf_counter() - written)


def latency(options: Options) -> Iterator[Row]:
    pauses, both = random.Random(1), [ours(options), settings([rust_bench("bare_queue"), probe.PLACEHOLDER])]
    times: list[list[float]] = [[], []]
    for _ in range(ROUNDS):
        with probe.running(both[0]) as watchdog, probe.running(both[1]) as bare:
            for which, peer in [(0, watchdog), (1, bare)] * SAMPLES:
                time.sleep(pauses.uniform(0, 0.1))
                times[which].append(one_action_ms(peer))
            require_completed(watchdog)
    own, floor = map(statistics.median, times)
    theirs = (
        probe.check_latency(original(options.original))["median_ms"]
        if options.original
        else EARLIER["latency_ms"]
    )
    measure, p99 = "ACTION.md, write to result", statistics.quantiles(times[0], n=100)[-1]
    yield Row(
        measure,
        f"{own:.1f} ms (p99 {p99:.1f}), {theirs / own:.0f}× shorter",
        f"{peer_name(options)}: {theirs:.0f} ms",
        "100×",
        theirs >= 100 * own,
    )
    yield Row(
        "The same",
        f"{own / floor:.1f}× the floor",
        f"A bare watch, sync and rename: {floor:.1f} ms",
        "3×",
        own <= 3 * floor,
    )


def burst_s(peer: probe.Peer) -> float:
    """It looks only at the file's end, since parsing all of it again and again would take a core."""
    peer.observe(probe.read(peer.queue_path))
    ids, written = peer.submit(BURST)

    def has_last_ended() -> bool:
        return b'"completed"' in probe.read(peer.queue_path)[-600:].partition(ids[-1].encode())[2]

    wait_until(has_last_ended)
    elapsed = time.perf_counter() - written
    peer.wait_finished(ids)
    require_completed(peer)
    return elapsed


def burst(options: Options) -> Iterator[Row]:
    rates = []
    for _ in range(5):
        with probe.running(ours(options)) as peer:
            rates.append(BURST / burst_s(peer))
            with contextlib.closing(sqlite3.connect(peer.queue_path.with_name("journal.sqlite"))) as journal:
                (claimed,) = journal.execute("SELECT sum(was_claimed) FROM actions").fetchone()
            if claimed != BURST:
                raise RuntimeError(f"the journal has {claimed} claims")
    rate = statistics.median(rates)
    yield Row(
        f"A burst of {BURST:,} actions, each claim synced", f"{rate:,.0f} a second", "", "1,000", rate >= 1000
    )


def at_rest(peer: probe.Peer) -> tuple[float, float]:
    """MiB, and percent of a core."""
    time.sleep(RETIRING_S if peer.finished else probe.QUIET_S)
    _, before_s = probe.group_usage(peer.process.pid)
    time.sleep(IDLE_S)
    resident, after_s = probe.group_usage(peer.process.pid)
    peer.require_alive()
    return resident / MIB, 100 * (after_s - before_s) / IDLE_S


def idle(options: Options) -> Iterator[Row]:
    theirs = EARLIER["rss_mib"], EARLIER["cpu_percent"]
    if options.original:
        with probe.running(original(options.original)) as peer:
            theirs = at_rest(peer)
    with probe.running(ours(options)) as peer:
        for measure, bursts in [("Idle watchdog", 0), ("The same, after 10,000 actions", 10)]:
            for _ in range(bursts):
                burst_s(peer)
            mib, percent = at_rest(peer)
            beside = "" if bursts else f"{peer_name(options)}: {theirs[0]:.0f} MiB, {theirs[1]:.2f}%"
            is_met = mib <= theirs[0] / 4 and percent < 0.5
            private_mib = resident_mib(peer.process.pid, "RssAnon")
            yield Row(
                measure,
                f"{mib:.1f} MiB ({private_mib:.1f} private), {percent:.2f}% of a core",
                beside,
                f"{theirs[0] / 4:.1f} MiB, 0.5%",
                is_met,
            )


def other_writers(options: Options) -> Iterator[Row]:
    sizes = ours(options, "--appends", "200", "--append-gap", "0.01")
    lost, reads = probe.check_lost(sizes), probe.check_torn(sizes)[probe.QUEUE_FILE]
    yield Row("Appends lost by a writer that takes no lock", f"{lost['lost']} of {lost['appended']}")
    yield Row(
        "Empty or torn reads of ACTION.md in 10 s", f"{reads['empty'] + reads['torn']} of {reads['reads']:,}"
    )
