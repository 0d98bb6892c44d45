"""What the server and the command line give the console."""

import datetime
import os
import pty
import subprocess
import time

import httpx
import pytest
from cluster import Cluster
from harness import Api, sign_in_code, tool
from missions import FIX, WRONG_FIX, command


def days_ago(days):
    return (datetime.datetime.now(datetime.UTC) - datetime.timedelta(days=days)).isoformat()


def test_the_files_need_no_key_and_may_load_nothing_from_elsewhere(api):
    for path, kind in {"": "text/html", "console.js": "text/javascript", "console.css": "text/css"}.items():
        answer = httpx.get(f"{api.url}/{path}", trust_env=False)
        assert answer.headers["Content-Type"].startswith(kind)
        assert "default-src 'none'; script-src 'self';" in answer.headers["Content-Security-Policy"]
        assert answer.text


def follow(url, link):
    """What the server answers when the console opens a sign-in link."""
    code = link.strip().partition("#link=")[2]
    return httpx.post(f"{url}/api/auth/console", data={"code": code}, trust_env=False).json()


def test_the_sign_in_link_goes_to_a_terminal_and_never_to_a_log(helix):
    assert "helix serve" in helix.cli("console").stderr
    api = helix.start()
    assert helix.cli("console").stdout.startswith(f"{api.url}/#link=")
    helix.cli("stop")
    helix.process.wait()
    assert "helix console" in helix.log.read_text()
    assert "#link" not in helix.log.read_text()

    reader, terminal = pty.openpty()
    helix.process = subprocess.Popen(
        helix.command("serve", "--listen", "127.0.0.1:0"), env=helix.env, stdout=terminal
    )
    os.close(terminal)
    with open(reader) as screen:
        link = next(line for line in screen if "console" in line)
        assert "token" in follow(helix.server_file()["url"], link)


def test_a_sign_in_link_works_once_even_across_a_restart_and_holds_no_key(helix, api):
    link = helix.cli("console").stdout
    assert api.token not in link
    assert Api(api.url, link.strip().partition("#link=")[2]).refusal("key.whoami").code == -32000
    token = follow(api.url, link)["token"]
    assert token != api.token
    assert token.encode() not in helix.stored_bytes()
    url = helix.restart().url
    assert "already been used" in follow(url, link)["message"]
    console = Api(url, token)
    assert console.rpc("key.whoami")["owner"]
    made = Api(url, console.rpc("key.create", name="legal")["token"])
    assert console.rpc("console.sign_out")["revoked"]
    assert console.refusal("key.whoami").code == -32000
    assert made.rpc("key.whoami")["name"] == "legal"
    assert not helix.api.rpc("console.sign_out")["revoked"]


def test_a_link_lasts_ten_minutes_and_only_the_owners_key_can_make_one(helix, api):
    before = time.time()
    expiry = int(helix.cli("console").stdout.partition("#link=")[2].partition(".")[0])
    assert before + 599 <= expiry <= time.time() + 600
    old = sign_in_code(api.token, seconds_left=-1)
    assert "expired" in follow(api.url, "#link=" + old)["message"]
    for forged in ("9" + old, sign_in_code(helix.key("all", "aep:*").token), "", "."):
        assert "not one of this server's" in follow(api.url, "#link=" + forged)["message"]


def test_replacing_the_owners_key_signs_out_every_console(helix, api):
    token = follow(api.url, helix.cli("console").stdout)["token"]
    helix.kill()
    (helix.data / "owner.token").unlink()
    assert Api(helix.start().url, token).refusal("key.whoami").code == -32000


def test_a_link_works_once_in_a_whole_cluster_through_any_node(tmp_path):
    with Cluster(tmp_path, replicas=1, executors=1, etcd=0) as cluster:
        cluster.start()
        leader, executor = cluster["a"], cluster["x1"]
        link = leader.cli("console").stdout
        token = follow(executor.url, link)["token"]
        assert "already been used" in follow(leader.url, link)["message"]
        assert [Api(node.url, token).rpc("key.whoami")["owner"] for node in cluster.nodes] == [True, True]


def test_a_key_learns_its_name_and_scopes(helix, api):
    assert api.rpc("key.whoami")["owner"]
    reader = helix.key("reader", "run.read")
    assert reader.rpc("key.whoami") == {"name": "reader", "owner": False, "scopes": ["run.read"]}
    for method in ("tool.list", "mcp.list", "policy.list"):
        assert reader.refusal(method).code == -32001


def test_tools_say_what_they_lack_and_servers_show_no_credential(helix, api):
    helix.configure(
        '[mcp.crm]\nurl = "http://127.0.0.1:9/mcp?key=secret"', '[mcp.files]\ncommand = ["false", "secret"]'
    )
    assert [(each["name"], each["at"]) for each in api.rpc("mcp.list")["servers"]] == [
        ("crm", "127.0.0.1:9"),
        ("files", "false"),
    ]
    tools = {each["name"]: each for each in api.rpc("tool.list")["tools"]}
    assert "[mail]" in tools["helix.send_email"]["missing"]
    assert tools["helix.complete"]["always"]


def test_runs_are_searched_by_every_word_of_goal_and_result(helix, api):
    agent = api.agent(helix.script("Forty in all."))
    apples, pears = (api.finish(api.run(agent, goal))["id"] for goal in ("Count apples", "Count pears"))
    for query, found in {
        "count": [pears, apples],
        "forty  APPLES": [apples],
        pears[-8:]: [pears],
        "plums": [],
    }.items():
        assert [run["id"] for run in api.rpc("run.list", query=query, top_only=True)["runs"]] == found


def test_memory_is_listed_across_namespaces_page_by_page(api):
    agent = api.agent()
    written = [
        api.rpc("memory.write", tree_root_id=agent, namespace=f"n{n % 3}", key=f"k{n}", value=n)["id"]
        for n in range(8)
    ]
    listed, cursor = [], ""
    while cursor is not None:
        page = api.rpc("memory.list", agent_id=agent, limit=3, cursor=cursor)
        listed += [record["id"] for record in page["records"]]
        cursor = page["next_cursor"]
    assert sorted(listed) == written
    assert [each["value"] for each in api.rpc("memory.list", agent_id=agent, query="K5")["records"]] == [5]


def test_analytics_sum_spend_outcomes_waits_and_predictions(lab):
    lab.configure(command("hasty", WRONG_FIX, cost_usd=0.1) + command("careful", FIX, cost_usd=0.1))
    mission = lab.mission()
    api = lab.api
    run = lab.helix.play(tool("ask_person", question="Go on?"), "Done.", tools=["helix.ask_person"])
    api.rpc("hold.decide", hold_id=api.until(run, "hold.queued")["hold_id"], decision="approve")
    api.finish(run)

    totals = api.rpc("analytics.get", since=days_ago(2.5))
    assert [day["missions_usd"] for day in totals["days"]] == [0, 0, pytest.approx(mission["cost_usd"])]
    assert api.rpc("run.list", agent_id="agt_mission")["runs"][0]["total_cost_usd"] == pytest.approx(0.2)
    assert (totals["verdicts"], totals["run_states"]) == ({"verified": 1}, {"complete": 1})
    assert (totals["reviewers"]["owner"]["holds"], sum(totals["wait_counts"])) == ({"approved": 1}, 1)
    first = api.until(mission["run_id"], "bids.simulated")["decision"]["prospects"][0]
    predicted = pytest.approx(first["forecast"]["chance"]["mean"])
    assert totals["strategies"]["hasty"] == {"attempts": 1, "accepted": 0, "predicted": predicted}
    assert totals["strategies"]["careful"]["accepted"] == 1

    assert api.rpc("analytics.get", since=days_ago(-1))["agents"] == []
    assert api.refusal("analytics.get", since=days_ago(400)).code == -32602
