"""Missions in the console: launching one, reading its verdict, and reviewing what it asks."""

from browser import button, fill, link, region
from missions import CURE, FIX, FIXED_TESTS, ORDERS, WRONG_FIX, command
from mocks.github import MockGitHub
from playwright.sync_api import expect


def test_launch_a_mission_and_read_its_verdict(lab, console):
    lab.configure(command("hasty", WRONG_FIX, cost_usd=0.1) + command("careful", FIX, cost_usd=0.1))
    assert lab.api
    page = console.open("missions")
    link(page, "New mission").click()
    fill(page, Repository="/nowhere", Goal="Mend the discounts in tests/test_orders.py")
    button(page, "Launch").click()
    expect(page.get_by_role("alert")).to_contain_text("/nowhere")
    fill(page, Repository=str(lab.repo.path))
    button(page, "Launch").click()

    verdict = region(page, "Verdict")
    expect(verdict.get_by_role("heading")).to_have_text("Verified")
    expect(verdict).to_contain_text("the repository's own tests")
    for name in FIXED_TESTS:
        expect(region(page, "Tests against the baseline")).to_contain_text(name)
    phase = region(page, "Phase 1")
    for words in ("Attempt 1: hasty", "Rolled back to", "Standby careful promoted", "Checkpoint"):
        expect(phase).to_contain_text(words)

    # The chart is the journaled distribution, bin for bin.
    button(phase, "At the start").click()
    chance = lab.api.until(page.url.split("/")[-1], "bids.simulated")["decision"]["forecast"]["chance"]
    bins = phase.get_by_role("img", name=f"Chance of success of the plan: {chance['mean']:.0%}").locator(
        "rect"
    )
    expect(bins).to_have_count(len(chance["histogram"]))
    heights = bins.evaluate_all("bins => bins.map(bin => bin.height.baseVal.value)")
    for height, share in zip(heights, chance["histogram"], strict=True):
        assert abs(height / max(heights) - share / max(chance["histogram"])) < 0.001

    button(phase, "Evidence").first.click()
    expect(page.get_by_role("dialog")).to_contain_text("AssertionError")
    page.keyboard.press("Escape")
    link(page, "Diff").click()
    expect(page.locator(".added")).to_contain_text(CURE)
    link(page, "Board").click()
    page.get_by_label("Replay position").fill("3")
    expect(verdict).to_have_count(0)

    link(page, "Analytics").click()
    expect(region(page, "Missions verified")).to_contain_text("100%")
    expect(page.get_by_role("img", name="hasty: predicted")).to_be_visible()


def test_a_check_shows_its_verdict_and_what_to_read(lab, console):
    lab.repo.sh(f"{FIX}; git commit -qam Fix; echo 'pandas==2' > requirements.txt")
    run = lab.cli("check", "--repo", lab.repo.path, code=3).stdout.split()[-1]
    page = console.open(f"missions/{run}")
    expect(region(page, "Verdict").get_by_role("heading")).to_have_text("Unverified: doubted")
    expect(region(page, "Tests against the baseline")).to_contain_text("requirements.txt:1")
    link(page, "Diff").click()
    expect(page.locator(".added")).to_contain_text("pandas")


def test_a_plan_and_a_pull_request_are_reviewed(lab, console, tmp_path):
    remote = tmp_path / "acme/shop.git"
    lab.repo.sh(
        f"git init -q --bare -b main {remote}; git remote add origin {remote}; git push -qu origin main"
    )
    with MockGitHub() as github:
        lab.env |= github.env
        lab.configure(command("careful", FIX))
        run = lab.detach("Mend the discounts", "--plan", "--publish")
        page = console.open(f"missions/{run}")
        link(page, "Review").click()
        expect(page.get_by_role("article").get_by_role("listitem")).to_have_text("Mend the discounts")
        button(page, "Approve").click()

        page.get_by_role("link", name="Open a pull request").click()
        expect(page.locator(".diff summary")).to_contain_text(ORDERS)
        expect(page.locator(".added")).to_contain_text(CURE)
        button(page, "Edit").click()
        fill(page, Title="Start discounts on time")
        button(page, "Approve as edited").click()
        url = lab.result(run)["pull_request_url"]
        assert [pull["title"] for pull in github.pulls] == ["Start discounts on time"]
    console.go(page, f"missions/{run}")
    expect(link(region(page, "Verdict"), url)).to_be_visible()
