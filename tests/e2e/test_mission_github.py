"""Issues and pull requests, against a mock of GitHub's API, or of Civic, and a local bare remote."""

import json
import shutil

import pytest
from harness import eventually
from missions import FIX, ORDERS, command
from mocks.civic import MockCivic, text_result
from mocks.github import MockGitHub


@pytest.fixture
def remote(lab, tmp_path):
    """The user is on `feature`, ahead of a remote whose default branch is `develop`."""
    path = tmp_path / "acme/shop.git"
    lab.repo.sh(
        f"git init -q --bare -b develop {path}; git remote add origin {path};"
        "git push -q origin HEAD:develop;"
        "git checkout -qb feature; git push -qu origin feature; git commit -q --allow-empty -m Ahead"
    )
    return lambda *arguments: lab.repo.git("-C", path, *arguments)


@pytest.fixture
def github(lab, remote):
    with MockGitHub(default_branch="develop") as mock:
        lab.env |= mock.env
        lab.configure(command("good", FIX))
        yield mock


def test_an_issue_becomes_one_draft_pull_request_after_approval(lab, github, remote):
    github.add_issue(7, "Discounts start late", "See the table.", ["one", "two", "It is off by one."])
    lab.configure(command("reader", f'case "$HELIX_PROMPT" in *"See the table"*"off by one"*) {FIX};; esac'))
    run_id = lab.detach("--issue", "7", "--publish")
    hold = lab.hold(run_id)
    lab.crash()
    assert (hold["tool_name"], github.pulls, remote("branch", "--list", "helix/*")) == (
        "helix.publish",
        [],
        "",
    )
    moved = json.dumps(hold["args"] | {"branch": "develop"})
    assert "branch cannot be changed" in lab.cli("approve", hold["id"], "--args", moved, code=None).stderr
    lab.cli("approve", hold["id"], "--args", json.dumps(hold["args"] | {"title": "Edited"}))
    result = lab.result(run_id)

    (pull,) = github.pulls
    assert (pull["title"], pull["draft"], pull["head"], pull["base"]) == (
        "Edited",
        True,
        result["branch"],
        "feature",
    )
    for evidence in ("**verified**", "Fixes #7", "test_twenty_letters_get_a_tenth_off"):
        assert evidence in pull["body"]
    assert result["pull_request_url"].endswith("/pull/100")
    assert remote("rev-parse", result["branch"]) == result["commit"]
    assert (result["base"], result["base_branch"]) == (lab.repo.git("rev-parse", "feature"), "feature")
    assert github.token not in str(lab.events(run_id))


def test_the_base_can_be_chosen_and_the_pull_request_follows_it(lab, github):
    lab.configure(command("good", FIX) + '[[policy]]\ntool = "helix.publish"\naction = "allow"\n')
    result = lab.mission("--base", "origin/develop", "--publish")
    assert result["base"] == lab.repo.git("rev-parse", "origin/develop")
    assert [pull["base"] for pull in github.pulls] == ["develop"]


def test_a_restored_mission_opens_no_pull_request_unasked(lab, helix, github):
    run_id = lab.detach("--publish")
    first = lab.hold(run_id)
    lab.cli("pause", run_id)
    lab.cli("approve", first["id"])
    lab.cli("backup", helix.folder / "backup")
    lab.crash()
    shutil.rmtree(helix.data)
    helix.json("restore", helix.folder / "backup")
    lab.cli("resume", run_id)
    again = lab.hold(run_id)
    assert (again["reason"], again["rewound_by"], github.pulls) == ("outcome_unknown", "a restore", [])
    lab.cli("approve", again["id"])
    assert lab.result(run_id)["pull_request_url"] and len(github.pulls) == 1


def test_uncommitted_work_is_never_published(lab, github, remote):
    lab.repo.write({"private.txt": "mine"})
    run_id = lab.detach("--publish")
    hold = lab.hold(run_id)
    under_review = lab.cli("diff", run_id).stdout
    lab.cli("approve", hold["id"])
    result = lab.result(run_id)
    assert under_review.strip() == remote("diff", result["base"], result["branch"])
    assert remote("rev-parse", f"{result['branch']}^") == result["base"]
    assert remote("diff", "--name-only", result["base"], result["branch"]) == ORDERS
    assert "private.txt" not in remote("rev-list", "--all", "--objects")


def test_a_change_that_needs_the_uncommitted_work_is_not_published(lab, github):
    lab.repo.write({"parcels/private.py": ""})
    lab.configure(command("good", f"{FIX}; echo 'import parcels.private' >> {ORDERS}"))
    result = lab.mission("--publish", code=1)
    assert (result["verdict"], github.pulls) == ("verified", [])
    assert "without your uncommitted work" in result["not_published"]


def test_a_rejection_publishes_nothing(lab, github, remote):
    run_id = lab.detach("--publish")
    lab.cli("reject", lab.hold(run_id)["id"])
    assert "rejected" in lab.result(run_id)["not_published"]
    assert (github.pulls, remote("branch", "--list", "helix/*")) == ([], "")


@pytest.mark.parametrize("mishap", ["hang_up", "error", "stall"])
def test_a_lost_answer_or_a_kill_does_not_open_a_second_pull_request(lab, github, mishap):
    github.after_create = mishap
    run_id = lab.detach("--publish")
    lab.cli("approve", lab.hold(run_id)["id"])
    if mishap == "stall":
        eventually(lambda: github.pulls)
        lab.crash()
    assert lab.result(run_id)["pull_request_url"].endswith("/pull/100")
    assert len(github.pulls) == 1


def test_an_unknown_outcome_goes_back_to_the_reviewer(lab, github):
    github.after_create = "stall"
    run_id = lab.detach("--publish")
    lab.cli("approve", lab.hold(run_id)["id"])
    eventually(lambda: github.pulls)
    github.pulls.clear()
    github.after_create = "answer"
    lab.crash()
    hold = lab.hold(run_id)
    assert (hold["reason"], github.pulls) == ("outcome_unknown", [])
    lab.cli("approve", hold["id"])
    assert lab.result(run_id)["pull_request_url"]
    assert len(github.pulls) == 1


def test_what_publishing_lacks_is_found_before_any_work(lab, github):
    assert "404" in lab.refusal("--issue", "9")
    del lab.env["GITHUB_TOKEN"]
    lab.configure(command("good", FIX))
    assert "GITHUB_TOKEN" in lab.refusal("--publish")


class CivicWithGitHub(MockCivic):
    def __init__(self):
        super().__init__()
        self.tools += [
            f"github-remote-{name}" for name in ("issue_read", "list_pull_requests", "create_pull_request")
        ]
        self.pulls = []

    def perform(self, params):
        name, arguments = params["name"].removeprefix("github-remote-"), params["arguments"]
        assert (arguments["owner"], arguments["repo"]) == ("acme", "shop")
        if name == "create_pull_request":
            self.pulls.append(arguments)
            return text_result(json.dumps({"id": "1", "url": f"{self.url}/acme/shop/pull/5"}))
        return text_result(
            json.dumps({"title": "Discounts start late"} if arguments.get("method") == "get" else [])
        )


def test_civic_reads_the_issue_and_opens_the_pull_request(lab, github):
    with CivicWithGitHub() as civic:
        del lab.env["GITHUB_TOKEN"]
        lab.env |= civic.env
        lab.configure(command("good", FIX))
        run_id = lab.detach("--issue", "7", "--publish")
        lab.cli("approve", lab.hold(run_id)["id"])
        result = lab.result(run_id)
    assert result["pull_request_url"].endswith("/pull/5")
    assert [(pull["title"], pull["draft"], pull["base"]) for pull in civic.pulls] == [
        ("Discounts start late", True, "feature")
    ]
    assert not github.pulls
