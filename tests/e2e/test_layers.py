"""The shape of the source: who may include whom, and what has no place among the actors."""

import re
from collections import defaultdict

from harness import ROOT

ACTORS = [
    "system",
    "tree",
    "run",
    "tools",
    "review",
    "agent",
    "mesh",
    "replica",
    "executor",
    "placement",
    "bid",
    "mission",
]
BELOW_ACTORS = {"protocol", "config", "storage", "sim", "clients", "workspace"}
USES = {
    "protocol/server": {"protocol"},
    "protocol": set(),
    "sim": {"protocol"},
    "storage": {"protocol"},
    "clients": {"protocol"},
    "workspace": {"protocol"},
    "config": {"protocol", "storage", "clients"},
    "actors": BELOW_ACTORS,
    "node": BELOW_ACTORS | {"actors"},
    "cli": BELOW_ACTORS | {"actors", "node", "protocol/server"},
}
SOURCES = {
    path.relative_to(ROOT).as_posix(): path.read_text()
    for layer in USES
    for path in (ROOT / layer).rglob("*.?pp")
}


def layer_of(path):
    return next((layer for layer in USES if path.startswith(layer + "/")), None)


def includes(source):
    return re.findall(r'^#include ["<](.+)[">]', SOURCES[source], re.MULTILINE)


def mentions(pattern, *folders):
    """The files of these folders whose code, comments aside, has the pattern."""
    return [
        source
        for source, text in SOURCES.items()
        if source.startswith(folders) and re.search(pattern, re.sub("//.*", "", text))
    ]


def test_includes_point_downwards():
    wrong = [
        (source, header)
        for source in SOURCES
        for header in includes(source)
        if layer_of(header) not in USES[layer_of(source)] | {layer_of(source), None}
    ]
    assert wrong == []


def test_each_folder_of_actors_includes_only_those_below_it():
    def height(path):
        return ACTORS.index(path.split("/")[1]) if path.startswith("actors/") else -1

    assert {source.split("/")[1] for source in SOURCES if source.startswith("actors/")} == set(ACTORS)
    wrong = [
        (source, header)
        for source in SOURCES
        for header in includes(source)
        if 0 <= height(source) < height(header)
    ]
    assert wrong == []


def test_the_subfolders_of_actors_and_node_form_no_cycle():
    def subfolder(path):
        return "/".join(path.split(".")[0].split("/")[:2])

    uses = defaultdict(set)
    for source in SOURCES:
        uses[subfolder(source)] |= {subfolder(header) for header in includes(source) if header in SOURCES}
    # The files directly in node/ count each by itself.
    left = {name: used - {name} for name, used in uses.items() if name.startswith(("actors/", "node/"))}
    while bottom := [name for name, used in left.items() if not used & left.keys()]:
        del left[bottom[0]]
    assert {name: used & left.keys() for name, used in left.items()} == {}


def test_only_shells_know_the_frameworks():
    shells = re.compile(r"actors/system/|(actors|node)/.*_actor\.")
    for source in SOURCES:
        libraries = {header.split("/")[0] for header in includes(source)}
        knows_caf = "caf" in libraries or "actors/system/shell.hpp" in includes(source)
        assert not knows_caf or shells.match(source), source
        assert "restinio" not in libraries or source.startswith("protocol/server/"), source


def test_nothing_among_the_actors_starts_a_thread_or_waits():
    waits = (
        r"std::(j?thread\b(?!::)|async|promise|future|condition_variable)|sleep_(for|until)|\bThreadPool\b"
    )
    assert mentions(waits, "actors/", "node/") == []


def test_messages_are_data():
    structs = [
        (source, body)
        for source, text in SOURCES.items()
        if source.startswith("protocol/messages/")
        and not source.endswith("backend.hpp")  # the front end's calls
        for body in re.findall(r"^struct [^\n;]*\{\n.*?^\};", text, re.MULTILINE | re.DOTALL)
    ]
    assert len(structs) > 50
    assert [source for source, body in structs if re.search(r"std::function|\bDone<", body)] == []


def test_no_two_types_share_a_name():
    files = defaultdict(list)
    for source, text in SOURCES.items():
        for name in re.findall(
            r"^(?:struct|class|enum class) (\w+)(?: final)?(?: : | \{)", text, re.MULTILINE
        ):
            files[name].append(source)
    assert {name: sources for name, sources in files.items() if len(sources) > 1} == {}
