"""Each folder includes only those below it, and cores stay free of CAF and RESTinio."""

import re

from harness import ROOT

BELOW_ACTORS = {"protocol", "protocol/messages", "config", "storage", "sim", "clients", "workspace"}
USES = {
    "protocol/messages": {"protocol"},
    "protocol/server": {"protocol", "protocol/messages"},
    "protocol": set(),
    "sim": {"protocol"},
    "config": {"protocol"},
    "storage": {"protocol"},
    "clients": {"protocol"},
    "workspace": {"protocol"},
    "actors": BELOW_ACTORS,
    "cli": BELOW_ACTORS | {"actors", "protocol/server"},
}
SOURCES = sorted(
    {path.relative_to(ROOT).as_posix() for layer in USES for path in (ROOT / layer).rglob("*.?pp")}
)


def layer_of(path):
    return next((layer for layer in USES if path.startswith(layer + "/")), None)


def includes(source):
    return re.findall(r'^#include ["<](.+)[">]', (ROOT / source).read_text(), re.MULTILINE)


def test_includes_point_downwards():
    wrong = [
        (source, header)
        for source in SOURCES
        for header in includes(source)
        if layer_of(header) not in USES[layer_of(source)] | {layer_of(source), None}
    ]
    assert wrong == []


def test_only_shells_know_the_frameworks():
    shells = re.compile(r"protocol/messages/|actors/.*(_actors?|actor_system|shells)\.")
    for source in SOURCES:
        libraries = {header.split("/")[0] for header in includes(source)}
        assert "caf" not in libraries or shells.match(source), source
        assert "restinio" not in libraries or source.startswith("protocol/server/"), source
