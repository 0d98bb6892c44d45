"""The console's runs, reviews, agents and settings, used as a person would use them."""

import json
import re

import pytest
from browser import PHONE, button, downloaded, fill, link, region
from harness import Api, calls, eventually, payloads, tool
from mocks.model import MockModel
from playwright.sync_api import expect

LETTER = {"to": ["pat@example.com"], "subject": "Figures", "body": "They are up."}
HOSTILE = '<img src=x onerror="alert(1)"><script>alert(2)</script>'
NAP = tool("sleep", duration_seconds=600)
LEGAL = '[[policy]]\ntool = "helix.send_email"\naction = "hold"\nreviewer = "legal"'


def held(helix, *lines):
    run = helix.play(*lines, tools=["helix.send_email", "helix.ask_person"])
    return run, helix.api.until(run, "hold.queued")["hold_id"]


def test_author_an_agent_watch_its_run_and_release_its_hold(helix, mail, console):
    provider = helix.script(calls(("send_email", LETTER), text="The figures are in."), "Pat has them.")
    helix.start()
    page = console.open("agents")
    link(page, "New agent").click()
    fill(page, Name="Analyst", Prompt="You report figures.", Directives="Cite every figure.")
    page.get_by_label("Provider").select_option(provider)
    page.get_by_label("send_email").check()
    button(page, "Create agent").click()
    page.get_by_label("Message Analyst").fill("Tell Pat.")
    page.keyboard.press("Enter")

    link(page, "Open the run").click()
    expect(page.get_by_role("heading", name="Tell Pat.")).to_be_visible()
    timeline = region(page, "Timeline")
    expect(timeline).to_contain_text("The figures are in.")
    expect(timeline).to_contain_text("Waiting for owner to review send_email")

    # A second tab is signed in by the first.
    review = page.context.new_page()
    console.go(review, link(timeline, "Review").get_attribute("href")[2:])
    expect(region(review, "Mail")).to_contain_text("pat@example.com")
    assert mail.deliveries == []
    button(review, "Approve").click()

    page.bring_to_front()
    expect(timeline).to_contain_text("Approved by owner")
    expect(timeline).to_contain_text("Pat has them.")
    assert [each.subject for each in mail.deliveries] == ["Figures"]
    [agent] = (each for each in helix.api.rpc("agent.list")["agents"] if each["name"] == "Analyst")
    assert agent["constitution"]["immutable_directives"] == "Cite every figure."

    live = timeline.inner_text()
    page.reload()
    expect(timeline).to_contain_text("Pat has them.")
    assert timeline.inner_text() == live


def test_the_link_signs_in_once_and_leaves_no_key_behind(helix, api, console):
    fragment = helix.cli("console").stdout.strip().removeprefix(f"{api.url}/")
    page = console.visit(fragment)
    expect(page.get_by_text("No runs yet")).to_be_visible()
    assert "link" not in page.url
    kept = "JSON.stringify(localStorage) + JSON.stringify(sessionStorage) + document.cookie"
    assert api.token not in page.evaluate(kept)
    expect(console.visit(fragment).get_by_role("alert")).to_contain_text("already been used")
    with page.expect_response("**/api/auth/console"):
        page.goto(f"{api.url}/{fragment}")
    expect(page.get_by_text("No runs yet")).to_be_visible()

    signed_in = Api(api.url, page.evaluate("sessionStorage.getItem('helix.key')"))
    with page.expect_response(lambda got: "console.sign_out" in (got.request.post_data or "")):
        button(page, "Sign out").click()
    assert signed_in.refusal("key.whoami").code == -32000
    page.reload()
    fill(page, Key="wrong")
    button(page, "Sign in").click()
    expect(page.get_by_role("alert")).to_contain_text("does not accept")


def test_a_reviewer_on_a_phone_follows_a_link_edits_and_approves(helix, mail, console):
    helix.configure(LEGAL)
    run, hold = held(helix, tool("send_email", **LETTER), "Sent.")
    owner = console.open(f"holds/{hold}")
    expect(owner.get_by_text("Only the key “legal”")).to_be_visible()

    page = console.visit(f"#/holds/{hold}", **PHONE)
    fill(page, Key=helix.key("legal").token)
    button(page, "Sign in").click()
    expect(button(page, "Approve")).to_be_in_viewport()
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["viewport"]["width"]
    button(page, "Edit").click()
    fill(page, Subject="Audited figures", Comment="Say audited.")
    page.get_by_label("Subject").press("Enter")
    assert helix.api.rpc("hold.get", hold_id=hold)["state"] == "pending"
    button(page, "Approve as edited").click()
    expect(page.get_by_role("article")).to_contain_text("Approved by legal")
    expect(region(page, "Mail")).to_contain_text("Audited figures")
    helix.api.finish(run)
    assert [each.subject for each in mail.deliveries] == ["Audited figures"]

    link(page, "Settings").click()
    expect(page.get_by_role("navigation", name="Sections")).to_have_text("Keys")
    link(page, "Agents").click()
    expect(link(page, "tester")).to_be_visible()
    expect(link(page, "New agent")).to_have_count(0)
    helix.api.rpc("key.revoke", name="legal")
    expect(page.get_by_role("alert")).to_contain_text("no longer accepts")


def test_a_hold_is_rejected_with_the_keyboard_alone(helix, mail, console):
    run, _ = held(helix, tool("send_email", **LETTER), "Not sent.")
    page = console.open()
    page.keyboard.type("gv")
    page.get_by_role("navigation", name="Inbox").wait_for()
    page.keyboard.type("j\n")
    button(page, "Reject").wait_for()
    page.keyboard.type("x\n")
    assert payloads(helix.api.events(run), "hold.decided")[0]["decision"] == "reject"
    assert mail.deliveries == []


def test_a_call_whose_outcome_is_unknown_is_marked_done(helix, mail, console):
    mail.after_data = "hang_up"
    run, hold = held(helix, tool("send_email", **LETTER), "Sent.")
    helix.api.rpc("hold.decide", hold_id=hold, decision="approve")
    page = console.open(f"holds/{helix.api.until(run, 'hold.queued', count=2)['hold_id']}")
    expect(page.get_by_role("article")).to_contain_text("it may have happened")
    button(page, "It was done").click()
    assert helix.api.finish(run)["state"] == "complete"
    assert len(mail.deliveries) == 1


def test_a_child_run_is_reached_from_its_parent_and_left_out_of_the_lists(helix, console):
    spawn = tool("spawn_subagent", name="Reader", initial_goal="Read it.", ceilings={"max_subagents": 0})
    run = helix.play(spawn, "Done.")
    helix.api.finish(run)
    page = console.open(f"runs/{run}")
    page.get_by_role("link", name="Started child run").click()
    expect(page.get_by_role("heading", name="Read it.")).to_be_visible()
    link(page, f"Run {run[-6:]}").click()
    expect(page.get_by_role("heading", name="Do the job.")).to_be_visible()
    for route, only in {"runs": "Do the job.", "agents": "tester"}.items():
        console.go(page, route)
        expect(page.get_by_role("table").get_by_role("link")).to_have_text([only])


def test_a_question_is_answered(helix, console):
    run, hold = held(helix, tool("ask_person", question="Which quarter?"), "Done.")
    page = console.open(f"holds/{hold}")
    fill(page, Your_answer="The third.")
    button(page, "Answer").click()
    assert "The third." in payloads(helix.api.events(run), "tool.returned")[0]["result_summary"]["preview"]


def test_edited_arguments_keep_every_digit_and_bad_json_is_refused(helix, console):
    helix.configure('[[policy]]\ntool = "helix.learning_memory_write"\naction = "hold"')
    account = 2**60 + 1
    write = tool("learning_memory_write", namespace="crm", key="account", value=account)
    run = helix.play(write, "Done.", tools=["helix.learning_memory_write"])
    page = console.open(f"holds/{helix.api.until(run, 'hold.queued')['hold_id']}")
    expect(page.get_by_role("article")).to_contain_text(str(account))
    button(page, "Edit").click()
    editor = page.get_by_label("Arguments, as JSON")
    given = editor.input_value()
    editor.fill(given + "}")
    button(page, "Approve as edited").click()
    expect(page.get_by_role("alert")).to_contain_text("JSON")
    editor.fill(given.replace("crm", "sales"))
    button(page, "Approve as edited").click()
    approved = helix.api.until(run, "hold.decided")["args"]
    assert approved == {"namespace": "sales", "key": "account", "value": account}


def test_hostile_text_stays_text(helix, mail, console):
    with MockModel() as elsewhere:
        asked = []
        elsewhere.answer = asked.append
        html = f'<b>Offer</b>{HOSTILE}<img src="{elsewhere.url}/pixel"><a href="{elsewhere.url}/go">here</a>'
        provider = helix.script(
            calls(
                ("save_artifact", {"name": "page.html", "mime_type": "text/html", "content": HOSTILE}),
                ("send_email", LETTER | {"subject": HOSTILE, "body": "pay \u202egnp.exe", "html": html}),
                text=HOSTILE,
            )
        )
        api = helix.start()
        agent = api.agent(provider, name=HOSTILE, tools=["helix.save_artifact", "helix.send_email"])
        run = api.run(agent, HOSTILE)
        hold = api.until(run, "hold.queued")["hold_id"]
        page = console.open()
        for route in ("runs", "agents", f"agents/{agent}", "analytics", f"holds/{hold}", f"runs/{run}"):
            console.go(page, route)
            expect(page.get_by_role("main")).to_contain_text(HOSTILE)
            expect(page.locator("main img, main script")).to_have_count(0)

        assert downloaded(page, button(page, "Download page.html")) == ("page.html", HOSTILE)
        button(page, "page.html").click()
        expect(page.get_by_role("dialog")).to_contain_text(HOSTILE)

        console.go(page, f"holds/{hold}")
        frame = page.frame_locator("iframe[sandbox='']")
        expect(frame.locator("b")).to_have_text("Offer")
        frame.get_by_text(f"here [{elsewhere.url}/go]").click()
        button(page, "Plain text").click()
        expect(region(page, "Mail")).to_contain_text("pay ‹U+202E›gnp.exe")
        assert asked == []


def test_a_run_is_steered_paused_and_cancelled(helix, console):
    run = helix.play(NAP, NAP, NAP)
    page = console.open(f"runs/{run}")
    timeline = region(page, "Timeline")
    expect(timeline).to_contain_text("Went to sleep")
    page.get_by_label("Steer this run").fill("Check the totals.")
    button(page, "Send").click()
    expect(timeline).to_contain_text("Check the totals.")
    button(page, "Pause").click()
    button(page, "Resume").click()
    expect(timeline).to_contain_text("Resumed by owner")
    button(page, "Cancel").click()
    button(page, "Cancel the run").click()
    expect(timeline).to_contain_text("Cancelled")
    assert helix.api.finish(run)["state"] == "cancelled"


def test_a_run_is_scrubbed_forked_and_exported(helix, console):
    run = helix.play(calls(("continue_now", {}), text="First thought."), "Second thought.")
    events = helix.api.events(run)
    page = console.open(f"runs/{run}")
    timeline = region(page, "Timeline")
    expect(timeline).to_contain_text("Second thought.")
    name, text = downloaded(page, button(page, "Export"))
    assert name == f"{run}.jsonl"
    assert all(event["event_id"] in text for event in events)

    position = [event["type"] for event in events].index("cycle.ended") + 1
    page.get_by_label("Replay position").fill(str(position))
    expect(timeline).not_to_contain_text("Second thought.")
    expect(timeline).to_contain_text("First thought.")
    button(page, "Fork").click()
    button(page, "Start the fork").click()
    expect(timeline).to_contain_text("Forked by owner")
    forked = helix.api.until(page.url.split("/")[-1], "run.forked")
    assert forked["source_event_id"] == events[position - 1]["event_id"]


def test_a_stream_goes_on_after_the_server_is_killed(helix, console):
    run = helix.play(calls(("sleep", {"duration_seconds": 600}), text="Before."), "After.")
    page = console.open(f"runs/{run}")
    timeline = region(page, "Timeline")
    expect(timeline).to_contain_text("Went to sleep")
    helix.kill()
    expect(page.get_by_text("Reconnecting")).to_be_visible()
    helix.start(listen=helix.api.url.removeprefix("http://"))
    button(page, "Wake").click()
    expect(timeline).to_contain_text("After.")
    expect(timeline.get_by_text("Before.")).to_have_count(1)
    expect(page.get_by_text(f"{len(helix.api.events(run))} events")).to_be_visible()


def test_a_run_of_ten_thousand_events_is_drawn_only_near_the_viewport(helix, console):
    writes = [
        calls(
            *[
                ("learning_memory_write", {"namespace": "n", "key": f"k{tick}", "value": each})
                for each in "ab"
            ],
            text=f"Step {tick}.",
        )
        for tick in range(1300)
    ]
    limits = {"max_cycles": 100, "max_tool_calls_per_cycle": 200}
    run = helix.play(*writes, "The end.", tools=["helix.learning_memory_write"], ceilings=limits)
    total = len(helix.api.events(run))
    assert total > 10_000
    page = console.open(f"runs/{run}")
    timeline = region(page, "Timeline")
    expect(timeline.get_by_text("The end.").last).to_be_in_viewport()
    assert timeline.get_by_role("article").count() <= 100
    timeline.evaluate("list => list.scrollTo(0, 0)")
    expect(timeline.get_by_text("Step 0.")).to_be_in_viewport()
    assert timeline.get_by_role("article").count() <= 100
    page.get_by_label("Replay position").fill(str(total // 2))
    expect(timeline.get_by_text(re.compile(r"Step 6[45]\d\.")).last).to_be_in_viewport()


def test_history_is_searched_and_a_missing_run_says_so(helix, console):
    agent = helix.start().agent(helix.script("Done."))
    for goal in ("Count the apples", "Weigh the pears"):
        helix.api.finish(helix.api.run(agent, goal))
    page = console.open()
    expect(link(page, "Count the apples")).to_be_visible()
    page.keyboard.type("/PEARS")
    expect(link(page, "Count the apples")).to_have_count(0)
    expect(link(page, "Weigh the pears")).to_be_visible()
    console.go(page, "runs/run_none")
    expect(page.get_by_role("alert")).to_contain_text("run_none")


def test_an_agent_is_edited_and_its_prompt_change_and_memory_are_managed(helix, console):
    run = helix.play(
        tool("modify_own_prompt", content="Be brief.", reason="I ramble."),
        tool("learning_memory_write", namespace="notes", key="tone", value="dry"),
        "Done.",
        tools=["*"],
        prompt="Be thorough.",
        policy="approval_required",
    )
    agent = helix.api.finish(run)["agent_id"]
    page = console.open(f"agents/{agent}/prompt")
    button(page, "Approve").click()
    expect(region(page, "Current prompt")).to_contain_text("Be brief.")
    expect(region(page, "History")).to_contain_text("I ramble.")

    link(page, "Definition").click()
    fill(page, Name="Editor", Directives="Something new.")
    button(page, "Save").click()
    expect(page.get_by_role("alert")).to_contain_text("cannot change once")
    fill(page, Directives="")
    button(page, "Save").click()
    expect(page.get_by_role("heading", name="Editor")).to_be_visible()

    link(page, "Memory").click()
    button(page, "Forget tone").click()
    button(page, "Forget it").click()
    expect(page.get_by_text("It remembers nothing yet")).to_be_visible()


def test_a_provider_is_added_and_tested_and_a_key_is_made_and_revoked(helix, api, console):
    page = console.open("settings")
    with MockModel(["OK"], api_key="sk-a-long-secret") as model:
        button(page, "Add a provider").click()
        page.get_by_label("Kind").select_option("openai_compat")
        fill(
            page,
            Name="local",
            API_key="sk-a-long-secret",
            Model="mock",
            Base_URL=model.base_url("openai_compat"),
        )
        button(page, "Save").click()
        button(page, "Test").click()
        expect(page.get_by_text("Works")).to_be_visible()
    assert "sk-a-long-secret" not in page.content()

    link(page, "Keys").click()
    button(page, "New key").click()
    fill(page, Name="legal")
    button(page, "Create").click()
    token = page.get_by_role("dialog", name="The key for legal").locator("code").inner_text()
    expect(console.open(token=token).get_by_text("Nothing is waiting")).to_be_visible()
    page.keyboard.press("Escape")
    button(page, "Revoke").click()
    button(page, "Revoke it").click()
    eventually(lambda: api.rpc("key.list")["keys"] == [])


@pytest.mark.parametrize("mode", ["redact", "hard_delete"])
def test_a_subject_is_exported_and_erased(helix, api, console, mode):
    agent = api.agent(
        helix.script(tool("send_message", to_agent_id="nobody", body="Elm Road"), "Pat lives on Elm Road.")
    )
    run = api.run(agent, "Find Pat.", subject_ids=["sub_pat"])
    api.finish(run)
    page = console.open("settings/subjects")
    fill(page, Search="sub_pat")
    button(page, "Look up sub_pat").click()
    assert json.loads(downloaded(page, button(page, "Export"))[1])["runs"][0]["id"] == run
    button(page, "Erase").click()
    page.get_by_label("Mode").select_option(mode)
    page.get_by_label("Type the subject's id").fill("sub_pat")
    button(page, "Erase for good").click()
    expect(page.get_by_text("Erased.")).to_be_visible()
    console.go(page, f"runs/{run}")
    expect(page.get_by_role("main")).to_contain_text("Tick 1" if mode == "redact" else "There is no run")
    assert "Elm Road" not in page.content()


def test_an_erasure_says_what_it_kept_and_an_id_is_found_beside_a_longer_one(helix, api, console):
    api.http.post("/api/me/subjects", json={"aepId": "cust-12"})
    api.finish(api.run(api.agent(helix.script("Done.")), subject_ids=["cust-1", "cust-12"]))
    page = console.open("settings/subjects")
    fill(page, Search="cust-1")
    button(page, "Look up cust-1").click()
    button(page, "Erase").click()
    page.get_by_label("Type the subject's id").fill("cust-1")
    button(page, "Erase for good").click()
    expect(page.get_by_text("Erased in part.")).to_be_visible()
    expect(page.get_by_text("It is about other subjects too.")).to_be_visible()
