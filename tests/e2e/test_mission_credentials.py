"""No credential that Helix knows reaches a commit, the mirror or the journal."""

import json

import pytest
from harness import eventually
from missions import BUG, CURE, FIX, ORDERS, Team, command, edit, strategies
from mocks.model import MockModel, call
from traces import marker, traces


def assert_nowhere(lab, secret):
    assert secret not in lab.repo.git("log", "--all", "-p")
    # Worktrees are cleaned just after the mission has ended.
    eventually(lambda: not traces(lab.helix.data, secret))


def grant(lab, lines):
    return f"[repos.{json.dumps(str(lab.repo.path))}]\n{lines}\n"


@pytest.mark.parametrize(
    "leak",
    [
        'echo "$ANTHROPIC_API_KEY" > leak.txt',
        "cut -d'\"' -f6 ~/.claude/.credentials.json | iconv -t UTF-16 > leak.txt",
    ],
)
def test_a_presets_change_that_holds_its_key_or_login_is_refused(lab, tmp_path, leak):
    key, login = marker(), marker()
    program, logins = tmp_path / "tools/claude", tmp_path / "home/.claude/.credentials.json"
    for path, text in [
        (program, f"#!/bin/sh\n{FIX}\n{leak}\ncp leak.txt ignored.pyc\ncat ~/.claude/.credentials.json\n"),
        (logins, json.dumps({"claudeAiOauth": {"accessToken": login}})),
    ]:
        path.parent.mkdir()
        path.write_text(text)
    program.chmod(0o755)
    lab.env |= {"ANTHROPIC_API_KEY": key, "PATH": f"{program.parent}:/usr/bin:/bin"}
    lab.configure('[mission]\nmax_attempts = 1\n[strategies.claude]\npreset = "claude"\n')
    result = lab.mission(code=1)
    assert (result["branch"], result["attempts"][0]["reason"]) == (None, "leak.txt holds a credential")
    assert CURE in lab.cli("diff", result["run_id"], "--attempt", "1").stdout
    for secret in (key, login):
        assert_nowhere(lab, secret)


def test_a_models_edit_that_holds_a_granted_value_is_undone_and_it_is_told(lab):
    in_file, in_variable = marker(), marker()
    lab.repo.write({".env": f"SHOP_TOKEN={in_file}\n"})
    lab.env["SHOP_DB"] = f"postgres://me:{in_variable}@db/shop"
    team = Team(
        lambda request: [
            call("read_file", path=".env"),
            call("shell", command=f"cat .env >> {ORDERS}; echo $SHOP_DB > db.txt; ln -s $SHOP_DB link"),
            edit(BUG, CURE),
        ]
    )
    with MockModel(team) as model:
        lab.configure(
            grant(lab, 'files = [".env"]\nenv = ["SHOP_*"]')
            + model.toml("main", "anthropic")
            + strategies("fast")
        )
        result = lab.mission("Mend it")
    told = team.work[-1].text
    assert ("SHOP_TOKEN=[MASKED]" in told, f"{ORDERS} holds a credential" in told) == (True, True)
    assert lab.repo.git("diff", "--name-only", "main", result["branch"]) == ORDERS
    lab.cli("apply", result["run_id"])
    for secret in (in_file, in_variable):
        assert_nowhere(lab, secret)


def test_uncommitted_work_brings_no_credential_along(lab):
    key = lab.env["DEPLOY_TOKEN"] = marker()
    lab.configure(command("good", FIX))
    lab.repo.write({"scratch.sh": f"deploy {key}", "notes.txt": "Mine"})
    result = lab.mission()
    assert lab.repo.git("diff", "--name-only", "main", result["branch"]).split() == ["notes.txt", ORDERS]
    lab.repo.sh("git add scratch.sh")
    assert "your uncommitted change to scratch.sh holds a credential" in lab.refusal()
    patch = lab.helix.folder / "change.patch"
    patch.write_text(lab.repo.git("diff", "HEAD") + "\n")
    for options in ([], ["--patch", patch]):
        assert "holds a credential" in lab.cli("check", "--repo", lab.repo.path, *options, code=2).stderr
    assert_nowhere(lab, key)


def test_a_value_that_the_repository_has_committed_is_no_secret(lab):
    lab.env["DB_PASSWORD"] = "test-password-1"
    lab.repo.commit({"compose.yml": "password: test-password-1\n"})
    lab.configure(grant(lab, 'env = ["DB_*"]') + command("good", f"{FIX}; echo $DB_PASSWORD > db.txt"))
    assert lab.repo.git("show", lab.mission()["branch"] + ":db.txt") == "test-password-1"
