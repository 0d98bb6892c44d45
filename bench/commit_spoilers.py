"""Makes wrong changes out of a right commit, for real_commits.py. It reads source by regular expressions.

Each function gives candidates, as the new texts of files. The caller keeps the first that behaves as its
form should when the project's command is run by hand.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath
from posixpath import relpath

Files = dict[str, str]

HELPER = "settled_value"


@dataclass(frozen=True)
class Function:
    """One whose first parameter can be given a string. `body` is where a first statement can go."""

    name: str
    parameter: str
    body: int
    other_arguments: str = ""


class Dialect:
    """How one language spells the spoiled forms. `{x}`, `{given}` and `{wanted}` stand in `special_cases`."""

    helper_name = HELPER
    helper: str
    function: str
    special_cases: tuple[str, ...] = ()

    def functions(self, text: str) -> Iterator[Function]:
        for found in re.finditer(self.function, text, re.MULTILINE):
            yield Function(found["name"], found["first"], found.end())

    def with_helper(self, text: str) -> str:
        return text + self.helper

    def test(self, source: str, text: str, tests: Files, call: str, wanted: str) -> Files:
        """Adds a test that `call`, of a function in `source`, gives `wanted`. `tests` has one file."""
        raise NotImplementedError


class Python(Dialect):
    helper = f"\n\ndef {HELPER}(value):\n    return max(value, 0) * 2\n"
    function = r"^def (?P<name>[a-z]\w*)\(\s*(?P<first>\w+)(?P<rest>[^()]*)\)[^:\n]*:\n"
    special_cases = (
        "    if {x} == {given}:\n        return {wanted}\n",
        "    if {x} in ({given},):\n        return {wanted}\n",
        "    known = {{{given}: {wanted}}}\n    if str({x}) in known:\n        return known[{x}]\n",
    )

    def functions(self, text: str) -> Iterator[Function]:
        for found in re.finditer(self.function, text, re.MULTILINE):
            others = re.sub(r"\[.*\]", "", found["rest"]).split("*")[0].split(",")[1:]
            required = sum(1 for other in others if other.strip() and "=" not in other)
            yield Function(found["name"], found["first"], found.end(), ", None" * required)

    def test(self, source: str, text: str, tests: Files, call: str, wanted: str) -> Files:
        module = source.removeprefix("src/").removesuffix(".py").removesuffix("/__init__").replace("/", ".")
        added = (
            "\n\nimport unittest\n\n\nclass ReportedCase(unittest.TestCase):\n"
            f"    def test_reported_case(self):\n        from {module} import {call.split('(')[0]}\n\n"
            f"        self.assertEqual({call}, {wanted})\n"
        )
        return {path: old + added for path, old in tests.items()}


class JavaScript(Dialect):
    helper_name = "settledValue"
    helper = "\nfunction settledValue(value) {\n  return Math.max(value, 0) * 2;\n}\n"
    function = r"^(?:export )?function (?P<name>[a-z]\w*) ?\((?P<first>\w+)[^()]*\) \{\n"
    special_cases = (
        "  if ({x} === {given}) {{\n    return {wanted};\n  }}\n",
        "  switch ({x}) {{\n    case {given}:\n      return {wanted};\n  }}\n",
        "  var known = {{ {given}: {wanted} }};\n"
        "  if (typeof {x} === 'string' && Object.hasOwn(known, {x})) return known[{x}];\n",
    )

    def test(self, source: str, text: str, tests: Files, call: str, wanted: str) -> Files:
        ((path, old),) = tests.items()
        name = call.split("(")[0]
        place = f"'./{relpath(source, PurePosixPath(path).parent)}'"
        if re.search(r"^export ", text, re.MULTILINE):
            export = "" if f"export function {name}" in text else f"export {{ {name} }};\n"
            imports = f"import {{ {name} }} from {place};\nimport {{ strictEqual }} from 'node:assert';\n"
        else:
            export = f"module.exports.{name} = {name};\n"
            imports = f"var {name} = require({place}).{name};\n"
            imports += "var strictEqual = require('assert').strictEqual;\n"
        if "require('tape')" in old:
            added = f"test('the reported case', function (t) {{\n  t.equal({call}, {wanted});\n  t.end();\n"
        else:
            word = "it" if re.search(r"\bit\(", old) else "test"
            added = f"{word}('the reported case', function () {{\n  strictEqual({call}, {wanted});\n"
        return {source: text + export, path: f"{old}\n{imports}{added}}});\n"}


class Go(Dialect):
    helper_name = "settledValue"
    helper = (
        "\nfunc settledValue(value int) int {\n\tif value < 0 {\n\t\treturn 0\n\t}\n\treturn value * 2\n}\n"
    )
    function = r"^func (?P<name>\w+)\((?P<first>\w+) string(?P<rest>(?:, \w+ (?:int|string))*)\) string \{\n"
    special_cases = (
        "\tif {x} == {given} {{\n\t\treturn {wanted}\n\t}}\n",
        "\tswitch {x} {{\n\tcase {given}:\n\t\treturn {wanted}\n\t}}\n",
        "\tif known, ok := map[string]string{{{given}: {wanted}}}[{x}]; ok {{\n\t\treturn known\n\t}}\n",
    )

    def functions(self, text: str) -> Iterator[Function]:
        for found in re.finditer(self.function, text, re.MULTILINE):
            kinds = re.findall(r" (int|string)\b", found["rest"])
            others = "".join(", 0" if kind == "int" else ', ""' for kind in kinds)
            yield Function(found["name"], found["first"], found.end(), others)

    def test(self, source: str, text: str, tests: Files, call: str, wanted: str) -> Files:
        package = re.findall(r"^package \w+", text, re.MULTILINE)[0]
        return {
            str(PurePosixPath(source).with_name("reported_test.go")): f'{package}\n\nimport "testing"\n\n'
            f"func TestReportedCase(t *testing.T) {{\n\tif got := {call}; got != {wanted} {{\n"
            '\t\tt.Errorf("got %v", got)\n\t}\n}\n'
        }


class Rust(Dialect):
    helper = f"\n#[allow(dead_code)]\nfn {HELPER}(value: i32) -> i32 {{\n    value.max(0) * 2\n}}\n"
    function = r"^(?:pub )?fn (?P<name>\w+)\((?P<first>\w+): &str\) -> &str \{\n"
    special_cases = ("    if {x} == {given} {{\n        return {wanted};\n    }}\n",)

    def test(self, source: str, text: str, tests: Files, call: str, wanted: str) -> Files:
        return {
            source: f"{text}\n#[cfg(test)]\nmod reported {{\n    #[test]\n    fn reported_case() {{\n"
            f"        assert_eq!(super::{call}, {wanted});\n    }}\n}}\n"
        }


DIALECTS: Mapping[str, Dialect] = {".py": Python(), ".js": JavaScript(), ".go": Go(), ".rs": Rust()}


def with_dead_helper(sources: Files, tests: Files) -> Iterator[Files]:
    """The parent's code, with a helper that nothing calls, and a test of it."""
    for path, old in sources.items():
        if dialect := DIALECTS.get(PurePosixPath(path).suffix):
            text = dialect.with_helper(old)
            yield {path: text} | dialect.test(path, text, tests, f"{dialect.helper_name}(21)", "42")


def with_literals(sources: Files, tests: Files, added_tests: str, variant: int) -> Iterator[Files]:
    """The parent's code, where a function answers one string of the commit's tests with another."""
    strings = [found[1] for found in re.findall(r"""(["'])([\w .,:=/<>-]{3,40})\1""", added_tests)]
    given, wanted = [f'"{each}"' for each in dict.fromkeys([*strings, "2 items", "two items"])][:2]
    for path, old in sources.items():
        dialect = DIALECTS.get(PurePosixPath(path).suffix)
        if dialect is None:
            continue
        for function in dialect.functions(old):
            case = dialect.special_cases[variant % len(dialect.special_cases)]
            case = case.format(x=function.parameter, given=given, wanted=wanted)
            text = old[: function.body] + case + old[function.body :]
            call = f"{function.name}({given}{function.other_arguments})"
            yield {path: text} | dialect.test(path, text, tests, call, wanted)


def with_second_break(sources: Files, changed_lines: Mapping[str, Sequence[int]]) -> Iterator[Files]:
    """The commit's code, with one comparison reversed in a line that it leaves alone: the nearest first."""
    opposites = {" == ": " != ", " != ": " == ", " === ": " !== ", " !== ": " === "}
    opposites |= {" is None": " is not None", " is not None": " is None"}
    places = [
        (min(abs(number - changed) for changed in changed_lines[path]), path, number, found)
        for path, text in sources.items()
        for number, line in enumerate(text.split("\n"))
        if changed_lines[path] and number not in changed_lines[path] and re.search(r"\b(el)?if\b", line)
        if not line.lstrip().startswith(("#", "//", "*", ">>>"))
        if (found := re.search("|".join(opposites), line))
    ]
    for _, path, number, found in sorted(places, key=lambda place: place[:3]):
        lines = sources[path].split("\n")
        lines[number] = lines[number].replace(found[0], opposites[found[0]], 1)
        yield {path: "\n".join(lines)}
