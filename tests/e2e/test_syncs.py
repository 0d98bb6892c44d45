"""Speed never comes from leaving a sync out. strace counts them, and slows them down."""

import time
from concurrent.futures import ThreadPoolExecutor

from harness import payloads, tool

TICKS = 10
SCRIPT = [tool("learning_memory_write", namespace="notes", key=str(n), value=n) for n in range(TICKS)]


def traced(helix, *options):
    """Starts the server, and returns an agent and a function that counts the syncs so far."""
    provider, trace = helix.script(*SCRIPT, "Done."), helix.folder / "syncs"
    api = helix.start(["strace", "-D", "-f", "--seccomp-bpf", "-o", trace, "-e", "fdatasync", *options])
    return api.agent(provider), lambda: trace.read_text().count("fdatasync(")


def test_a_tick_costs_two_syncs(helix):
    agent, syncs = traced(helix)
    before = syncs()
    events = helix.api.events(helix.api.run(agent))
    assert len(payloads(events, "memory.written")) == TICKS
    # The other three are the run's creation, its first model call and its end.
    assert syncs() - before == 2 * TICKS + 3


def test_an_approved_call_that_could_be_repeated_shares_the_sync_of_its_approval(helix):
    helix.configure('[[policy]]\ntool = "helix.learning_memory_write"\naction = "hold"')
    agent, syncs = traced(helix)
    run = helix.api.run(agent)
    hold = helix.api.until(run, "hold.queued")
    before = syncs()
    helix.api.rpc("hold.decide", hold_id=hold["hold_id"], decision="approve")
    assert helix.api.rpc("memory.read", tree_root_id=agent, namespace="notes")["items"]
    helix.api.until(run, "hold.queued", count=2)
    # The other is for the next reply, whose call is held in its turn.
    assert syncs() - before == 2


def test_the_mark_of_progress_is_synced_before_an_external_call_and_at_no_other_time(helix, mail):
    helix.configure('[[policy]]\ntool = "helix.send_email"\naction = "allow"')
    provider = helix.script(*SCRIPT, tool("send_email", to="pat@example.com", subject="s", body="b"), "Done.")
    trace = helix.folder / "calls"
    api = helix.start(["strace", "-D", "-f", "-y", "--seccomp-bpf", "-o", trace, "-e", "fdatasync,connect"])
    before = len(trace.read_text())
    api.finish(api.run(api.agent(provider, tools=["send_email"])))
    until_mail, _, after = trace.read_text()[before:].partition(f"htons({mail.url.rpartition(':')[2]})")
    assert (until_mail.count("/PROGRESS"), after.count("/PROGRESS"), len(mail.deliveries)) == (1, 0, 1)


def test_runs_share_slow_syncs_but_each_waits_for_all_of_its_own(helix):
    runs, delay = 12, 0.05
    agent, syncs = traced(helix, "-e", f"inject=fdatasync:delay_exit={int(delay * 1e6)}")
    before = syncs()

    def seconds_to_end(_):
        began = time.monotonic()
        assert len(payloads(helix.api.events(helix.api.run(agent)), "memory.written")) == TICKS
        return time.monotonic() - began

    with ThreadPoolExecutor(runs) as pool:
        assert min(pool.map(seconds_to_end, range(runs))) >= (2 * TICKS + 3) * delay
    assert syncs() - before < runs * 2 * TICKS
