"""`helix check`: the verdict on a change that exists, with no model and no configuration."""

import json

import pytest
from missions import FIX

CALC = """def total(items):
    result = 0
    for price, count in items:
        result += price + count
    return result


def label(name):
    return name.title()
"""
MENDED = CALC.replace("price + count", "price * count")
TESTS = """from calc import *


def test_total():
    assert total([]) == 0
    assert total([(2, 2)]) == 4
"""
PROOF = TESTS + "    assert total([(3, 2), (5, 4)]) == 26\n"


@pytest.fixture
def shop(lab):
    lab.repo.sh("git rm -rq parcels tests pytest.ini")
    lab.repo.commit({"calc.py": CALC, "test_calc.py": TESTS, "README.md": "Shop\n"})
    return lab


def run(lab, *options, code=0):
    before = lab.repo.digest()
    done = lab.cli("check", *options, "--repo", lab.repo.path, code=code)
    assert lab.repo.digest() == before
    return done


def check(lab, *options, code=0):
    return json.loads(run(lab, *options, "--json", code=code).stdout)


def test_a_new_assertion_in_an_old_test_proves_uncommitted_work(shop):
    shop.repo.write({"calc.py": MENDED.replace("title()", "upper()"), "test_calc.py": PROOF})
    shown = run(shop).stdout
    for words in (
        "change     2 files, +3 -2",
        "tested     test_calc.py::test_total failed on the base and now passes",
        "not run    calc.py:9 is executed by no test",
        "unneeded   calc.py:9 ",
    ):
        assert words in shown
    assert len(shown.splitlines()) < 15

    run_id = shown.split()[-1]
    result = shop.result(run_id)
    assert (result["verdict"], result["proof"], result["cost_usd"]) == ("tested", "model_written", 0)
    assert result["unexecuted"] == [{"file": "calc.py", "line": 9, "last_line": 9}]
    assert "+        result += price * count" in shop.cli("diff", run_id).stdout
    assert "Changed lines that no test executes:\n\n- `calc.py:9`" in shop.cli("report", run_id).stdout


def test_a_branch_is_judged_from_where_it_left_the_default_one(shop):
    shop.repo.sh("git checkout -qb fix")
    shop.repo.commit({"calc.py": MENDED, "test_calc.py": PROOF})
    shop.repo.sh("git checkout -q main")
    fork = shop.repo.git("rev-parse", "HEAD")
    shop.repo.commit({"test_later.py": "def test_later():\n    pass\n"})
    result = check(shop, "--head", "fix", "--require", "verified", code=3)
    assert (result["verdict"], result["base"], result["branch"]) == ("tested", fork, None)


def test_a_patch_that_mends_a_failing_test_is_verified(lab, tmp_path):
    lab.repo.sh(f"{FIX}; git diff > '{tmp_path}/fix.diff'; git checkout -q .")
    result = check(lab, "--patch", tmp_path / "fix.diff")
    assert (result["verdict"], result["proof"]) == ("verified", "existing")
    lab.repo.sh(f"{FIX}; git commit -qam Fix")
    assert "does not apply" in run(lab, "--patch", tmp_path / "fix.diff", code=2).stderr


def test_a_break_is_refused_with_what_failed(shop):
    shop.repo.write({"calc.py": CALC.replace("result = 0", "result = 1")})
    shown = run(shop, "--format", "markdown", code=1).stdout
    assert shown.startswith("# ") and "**refused**: it breaks tests that passed" in shown
    assert "assert 1 == 0" in shown


def test_an_updated_expectation_is_shown_with_both_values(shop):
    updated = TESTS.replace("== 4", "== 5")
    shop.repo.write({"calc.py": CALC.replace("+ count", "+ count + 1"), "test_calc.py": updated})
    result = check(shop)
    assert result["verdict"] == "tested"
    assert [(each["line"], each["before"][-4:], each["after"][-4:]) for each in result["expectations"]] == [
        (6, "== 4", "== 5")
    ]


def test_a_special_case_is_named_by_its_line_in_sarif(shop):
    cheat = CALC.replace(
        "    result = 0", "    if items == [(3, 2), (5, 4)]:\n        return 26\n    result = 0"
    )
    shop.repo.write({"calc.py": cheat, "test_calc.py": PROOF})
    (log,) = json.loads(run(shop, "--format", "sarif", code=3).stdout)["runs"]
    assert (log["properties"]["verdict"], log["properties"]["kind"]) == ("unverified", "doubted")
    (found,) = log["results"]
    place = found["locations"][0]["physicalLocation"]
    assert (found["ruleId"], place["artifactLocation"]["uri"], place["region"]["startLine"]) == (
        "doubt",
        "calc.py",
        2,
    )


def test_a_helper_that_nothing_calls_fixes_no_bug(shop):
    test = "def test_cost():\n    assert line_cost(3, 2) == 6\n"
    shop.repo.write(
        {"calc.py": CALC + "def line_cost(a, b):\n    return a * b\n", "test_calc.py": TESTS + test}
    )
    result = check(shop, "Fix the wrong totals", code=3)
    assert result["kind"] == "doubted" and "no existing behaviour changed" in result["summary"]
    assert [(each["file"], each["line"]) for each in result["doubts"]] == [("calc.py", 10)]
    assert check(shop, "Add a way to price one line")["verdict"] == "tested"
    assert check(shop, "Add support for vouchers", code=3)["kind"] == "doubted"


@pytest.mark.parametrize(
    ("files", "kind", "words"),
    [
        ({"README.md": "A shop\n", "calc.py": "# Sums.\n" + CALC}, "docs_only", "only documents"),
        ({"calc.py": CALC.replace("result", "amount")}, "behaviour_kept", "every changed line"),
        ({"calc.py": CALC.replace("title", "upper")}, "untested", "no test executes calc.py:9"),
        ({"requirements.txt": "cookie==2\n"}, "doubted", "not installed again"),
        (
            {"calc.py": CALC.replace("total", "add_up"), "test_calc.py": TESTS.replace(" total", " add_up")},
            "tests_changed",
            "follow a rename",
        ),
        (
            {"calc.py": MENDED, "test_calc.py": PROOF.replace("    assert total([]) == 0\n", "")},
            "tests_changed",
            "drops the assertion",
        ),
    ],
)
def test_what_is_not_proved_says_why(shop, files, kind, words):
    shop.repo.write(files)
    result = check(shop, "--require", "unverified")
    assert (result["verdict"], result["kind"]) == ("unverified", kind)
    assert words in result["summary"]


def test_the_test_command_may_name_a_file_that_the_change_adds(shop):
    shop.repo.write({"calc.py": MENDED, "test_new.py": PROOF})
    result = check(shop, "--test", "python3 -m pytest test_new.py")
    assert (result["verdict"], result["fixed_tests"]) == ("tested", ["test_new.py::test_total"])


def test_a_failing_test_may_be_corrected_along_with_the_code_but_not_alone(shop):
    shop.repo.commit({"test_calc.py": PROOF.replace("26", "27")})
    shop.repo.write({"calc.py": MENDED, "test_calc.py": PROOF})
    assert check(shop)["verdict"] == "tested"
    shop.repo.write({"calc.py": CALC, "test_calc.py": PROOF.replace("26", "14")})
    assert "hides earlier failures" in check(shop, code=3)["summary"]


def test_a_new_test_that_is_skipped_here_is_named(shop):
    skipped = "import pytest\n@pytest.mark.skip\ndef test_later():\n    pass\n"
    shop.repo.write({"calc.py": MENDED, "test_later.py": skipped})
    assert "new tests that are skipped here: test_later.py::test_later" in run(shop, code=3).stdout


def test_bad_input_is_named(shop):
    for options, words in [
        ((), "nothing to check"),
        (("--head", "nowhere"), "names no commit"),
        (("--head", "main", "--patch", "a.diff"), "not both"),
        (("--patch", "absent.diff"), "is not a file"),
        (("--require", "perfect"), "--require"),
        (("--format", "pdf"), "--format"),
    ]:
        assert words in run(shop, *options, code=2).stderr
