"""`helix sim replay` and the benchmark's rival, on made-up outcomes."""

import itertools
import random

import pytest
from harness import ROOT

HEADER = "task,repo,strategy,resolved,cost_usd"
# The hardest task that each can do, and what it costs.
STRATEGIES = {"small": (0.6, 0.02), "large": (0.8, 0.5), "waste": (0.3, 1.5)}


def recorded(count, seed):
    dice = random.Random(seed)
    rows = []
    for number in range(count):
        difficulty = dice.random()
        for name, (reach, cost) in STRATEGIES.items():
            rows.append((f"t{seed}-{number}", "shop", name, int(difficulty < reach), cost))
    return rows


def as_csv(rows, header=HEADER, separator=",", newline="\n"):
    return header + newline + "".join(separator.join(map(str, row)) + newline for row in rows)


@pytest.fixture
def words(tmp_path):
    def write(tasks, history=HEADER, value=5):
        (tmp_path / "past.csv").write_bytes(history.encode())
        (tmp_path / "new.csv").write_bytes(tasks.encode(errors="surrogateescape"))
        files = ["--history", tmp_path / "past.csv", "--tasks", tmp_path / "new.csv"]
        return ["sim", "replay", *files, "--value-usd", value]

    return write


def test_it_matches_the_best_strategy_for_less_and_its_totals_follow_from_its_attempts(helix, words):
    tasks = recorded(60, 1)
    command = words(as_csv(tasks), as_csv(recorded(100, 2)))
    result = helix.json(*command)
    tried = [row for row in tasks if row[2] in result["attempts"][row[0]]]
    assert result["resolve_rate"] == pytest.approx(sum(row[3] for row in tried) / 60)
    assert result["cost_per_task"] == pytest.approx(sum(row[4] for row in tried) / 60)
    assert result["resolve_rate"] == pytest.approx(sum(row[3] for row in tasks if row[2] == "large") / 60)
    assert result["cost_per_task"] < 0.3
    assert helix.json(*command) == result
    assert f"Resolved {result['resolve_rate']:.1%} of 60 tasks" in helix.cli(*command).stdout
    assert helix.server_file() is None


def test_a_lax_validator_puts_the_strong_strategy_first(helix, words):
    command = words(as_csv(recorded(20, 1)), as_csv(recorded(100, 2)), value=20)
    for false_accept, first in ((0, "small"), (0.5, "large")):
        attempts = helix.json(*command, "--false-accept", false_accept)["attempts"]
        assert {tried[0] for tried in attempts.values()} == {first}


ROWS = recorded(5, 3)
SAVED_AS = {
    "windows": "\ufeff" + as_csv(ROWS, newline="\r\n"),
    "titled and spaced": "Outcomes, June\n\n" + as_csv(ROWS, newline="\n\n") + ",,,,\n",
    "quoted": as_csv([[f'"{cell}"' for cell in row] for row in ROWS]),
    "reordered, with notes": as_csv(
        [('"a, ""b""\nc"', *reversed(row)) for row in ROWS], "Notes,Cost USD,Resolved,Strategy,Repo,Task"
    ),
    "european": as_csv(
        [(*row[:3], bool(row[3]), str(row[4]).replace(".", ",")) for row in ROWS],
        HEADER.replace(",", ";"),
        ";",
    ),
}


@pytest.mark.parametrize("form", SAVED_AS)
def test_files_are_read_as_people_save_them(helix, words, form):
    assert helix.json(*words(SAVED_AS[form])) == helix.json(*words(as_csv(ROWS)))


def test_names_survive_whole_and_cannot_command_the_terminal(helix, words):
    command = words(f'{HEADER}\n"say ""é"", twice",shop,\x1b[2Jsmall,1,0.1\n')
    assert helix.json(*command)["attempts"] == {'say "é", twice': ["\x1b[2Jsmall"]}
    assert "\x1b" not in helix.cli(*command).stdout


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("", "expected UTF-8 CSV with the header"),
        (HEADER, "has no tasks"),
        ("task,repo,strategy,resolved\n", "line 1: the header has no column `cost_usd`"),
        (f"{HEADER}\n\nt,r,a,maybe,1\n", 'line 3: `resolved` must be 1 or 0, not "maybe"'),
        (f'{HEADER}\n"t\nu",r,a,1,1\nt,r,a,1,-1\n', "line 4: `cost_usd` must be an amount"),
        (f"{HEADER}\nt,r,a,1,nan\n", "line 2: `cost_usd` must be an amount"),
        (f"{HEADER}\nt,r,a,1,0,25\n", "line 2: 6 values, but the header has 5"),
        (f'{HEADER}\nt,r,"a,1,1\n', "line 2: a quoted value does not end"),
        (f"{HEADER}\nt\udce9,r,a,1,1\n", "line 2: `task` must be a name in UTF-8"),
        (f"{HEADER}\nt,r,a,1,1\nt,r,a,0,1\n", "line 3: this task and strategy are already on line 2"),
        (f"{HEADER}\nt,r,a,1,1\nt,s,b,0,1\n", "line 3: `repo` must be the same on every row"),
    ],
)
def test_a_bad_file_is_refused_with_its_line(helix, words, text, complaint):
    done = helix.cli(*words(text))
    assert (done.returncode, done.stdout) == (2, "")
    assert "new.csv" in done.stderr and complaint in done.stderr


@pytest.mark.parametrize(
    ("value", "more", "blamed"),
    [(0, [], "--value-usd"), (1, ["--false-accept", 30], "--false-accept"), (1, ["--seed", 1.5], "--seed")],
)
def test_a_bad_option_is_refused(helix, words, value, more, blamed):
    done = helix.cli(*words(as_csv(ROWS), value=value), *more)
    assert done.returncode == 2 and f"{blamed} must be" in done.stderr


def test_scoring_on_learned_tasks_draws_a_warning(helix, words):
    done = helix.cli(*words(as_csv(ROWS), as_csv(ROWS)))
    assert done.returncode == 0 and "5 of the tasks are also in the history" in done.stderr


def test_the_benchmarks_cascade_is_the_best_there_is(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "bench")
    from market_cascades import MAX_LENGTH, Attempt, CascadeFinder, Task, play

    dice, names = random.Random(4), "abcde"
    tasks = [Task("t", "r", {n: Attempt(dice.randrange(2), dice.random()) for n in names}) for _ in range(30)]
    every = [order for length in range(MAX_LENGTH + 1) for order in itertools.permutations(names, length)]

    def worth(cascade, value, false_accept):
        return sum(value * won - cost for won, cost in (play(cascade, task, false_accept) for task in tasks))

    for setting in itertools.product((0.5, 1, 10), (0, 0.3)):
        found = CascadeFinder(tasks).best(*setting)
        assert worth(found, *setting) == pytest.approx(max(worth(order, *setting) for order in every))
