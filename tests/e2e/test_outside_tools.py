"""Reading the web, running code and sending mail, and the shipped agent that does all three."""

import json
import shutil
import ssl
import subprocess

import pytest
from harness import ROOT, answers, payloads, tool
from mocks.mail import MailSink
from mocks.model import MockModel, call
from mocks.web import Answer, MockServer

HTML = {"Content-Type": "text/html; charset=utf-8"}
FETCH = ["helix.fetch_url"]


def allow(server):
    return f'[web]\nallow_private = ["{server.url}"]'


def test_a_long_page_is_read_in_windows_and_failures_are_named(helix):
    pages = {
        "/moved": Answer(status=302, headers={"Location": "/long"}),
        "/long": Answer(f"<script>x()</script><h1>Start</h1><p>{'é' * 10_000}<p>End", headers=HTML),
        "/binary": Answer(b"\0\1", headers={"Content-Type": "image/png"}),
    }
    with MockServer(lambda received: pages.get(received.path, Answer(status=404))) as site:
        helix.configure(allow(site))
        asked = [("moved", 0), ("long", 15_000), ("binary", 0), ("absent", 0)]
        fetches = [tool("fetch_url", url=f"{site.url}/{path}", offset=offset) for path, offset in asked]
        run = helix.play(*fetches, "Done.", tools=FETCH)
        first, second, binary, absent = (text for _, text in answers(helix.api, run))
    assert first.startswith(f"Source: {site.url}/long\n\n# Start\né") and "offset 15000" in first
    assert second.endswith("é\nEnd") and (first + second).count("é") == 10_000
    assert "not text, but image/png" in binary and "HTTP 404" in absent


def test_a_private_address_is_out_of_reach_directly_by_redirect_and_through_a_proxy(helix):
    with (
        MockServer() as inside,
        MockServer() as proxy,
        MockServer(lambda _: Answer(status=302, headers={"Location": inside.url})) as listed,
    ):
        helix.env |= {"http_proxy": proxy.url, "all_proxy": proxy.url, "no_proxy": ""}
        helix.configure(allow(listed))
        urls = [inside.url, inside.url.replace("127.0.0.1", "localhost"), listed.url, helix.config.as_uri()]
        run = helix.play(*(tool("fetch_url", url=url) for url in urls), "Done.", tools=FETCH)
        *private, file = (text for _, text in answers(helix.api, run))
    assert ["not a public address" in text for text in private] == [True] * 3
    assert "http://" in file
    assert inside.received == proxy.received == []


@pytest.mark.parametrize("kind", ["searxng", "exa"])
def test_search_gives_five_results_from_either_kind_of_endpoint(helix, kind):
    snippet = "content" if kind == "searxng" else "text"
    hits = [{"title": f"T{n}", "url": f"https://example.com/{n}", snippet: "S"} for n in range(9)]
    with MockServer(lambda _: {"results": hits}) as engine:
        helix.env["SEARCH_KEY"] = "search-key-0123456789"
        helix.configure(f'[search]\nkind = "{kind}"\nurl = "{engine.url}/search"\napi_key_env = "SEARCH_KEY"')
        run = helix.play(tool("web_search", query="a&b=é"), "Done.", tools=["helix.web_search"])
        found = json.loads(answers(helix.api, run)[0][1])["results"]
    assert [(each["title"], each["snippet"]) for each in found] == [(f"T{n}", "S") for n in range(5)]
    [sent] = engine.received
    assert (sent.query["q"] if kind == "searxng" else sent.json()["query"]) == "a&b=é"
    assert any("search-key-0123456789" in value for value in sent.headers.values())


def run_code(helix, *programs):
    """What the model is told of each program, as checked by a strict provider."""
    with MockModel([*(call("run_code", **program) for program in programs), "Done."]) as model:
        helix.configure(model.toml(extra="context_tokens = 200000"))
        api = helix.start()
        run = api.run(api.agent(tools=["helix.run_code"]))
        assert api.finish(run)["state"] == "complete"
    return run, [each.text for each in model.requests[-1].results]


def bash(code, **more):
    return {"language": "bash", "code": code, **more}


def test_code_sees_no_network_no_data_folder_and_nothing_from_earlier_calls(helix):
    with MockServer() as inside:
        fetch = f"import urllib.request; urllib.request.urlopen('{inside.url}')"
        programs = [
            {"code": "print(6 * 7); open('left', 'w')"},
            bash("ls -A"),
            bash(f"ls {helix.data}/*"),
            {"code": fetch},
        ]
        _, (computed, listed, peeked, fetched) = run_code(helix, *programs)
    assert computed.startswith("42\n") and listed.strip() == "[exit status 0]"
    assert "No such file" in peeked and "URLError" in fetched
    assert inside.received == []


def test_huge_broken_or_endless_output_leaves_the_run_whole(helix):
    _, (huge, broken, lingering, endless, asking) = run_code(
        helix,
        bash("echo first; yes 😀 | head -c 200000000; echo last; exit 3"),
        bash(r"printf 'a\xff\x00b'"),
        bash("sleep 600 & echo done", timeout_seconds=600),
        bash("sleep 600 & wait", timeout_seconds=1),
        bash("read -r answer || read -r answer </dev/tty || echo nobody there", timeout_seconds=600),
    )
    assert huge.startswith("first\n") and huge.endswith("last\n\n[exit status 3]") and len(huge) < 20_000
    assert len(helix.stored_bytes()) < 5_000_000
    assert broken.startswith("a\ufffd")
    assert lingering.startswith("done") and "stopped after 1 s" in endless and "nobody there" in asking


def test_secrets_that_a_tool_brings_back_are_masked_before_they_are_stored(helix):
    key, password = "sk-dummy-0123456789abcdef", "dummy-password-0123456789"
    helix.env["SERVICE_API_KEY"] = key
    page = f"key={key} remote=https://user:{password}@example.com/r.git"
    with MockServer(lambda _: page) as site, MockModel([call("fetch_url", url=site.url), "Done."]) as model:
        helix.configure(allow(site), model.toml())
        api = helix.start()
        run = api.run(api.agent(tools=FETCH))
        live = api.events(run)
    assert "key=[MASKED]" in model.requests[-1].text
    seen = (
        model.requests[-1].text
        + json.dumps(live)
        + helix.stored_bytes().decode("latin-1")
        + helix.log.read_text()
    )
    assert key not in seen and password not in seen


@pytest.mark.parametrize(
    ("trusted", "password", "sent"), [(True, "right", True), (True, "wrong", False), (False, "right", False)]
)
def test_mail_goes_over_verified_tls_with_a_login(helix, trusted, password, sent):
    make = "openssl req -x509 -newkey ed25519 -nodes -keyout key.pem -out ca.pem -subj /CN=sink"
    subprocess.run([*make.split(), "-addext", "subjectAltName=IP:127.0.0.1"], cwd=helix.folder, check=True)
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    tls.load_cert_chain(helix.folder / "ca.pem", helix.folder / "key.pem")
    helix.env["MAIL_PASSWORD"] = password
    with MailSink(login=("agent", "right"), tls=tls) as sink:
        login = 'user = "agent"\npassword_env = "MAIL_PASSWORD"\n' + ('ca_file = "ca.pem"' if trusted else "")
        helix.configure(sink.toml(login), '[[policy]]\ntool = "helix.send_email"\naction = "allow"')
        letter = tool("send_email", to="pat@example.com", subject="Grüße 😀", body="Één\n.\nTwee")
        run = helix.play(letter, "Done.", tools=["helix.send_email"])
        assert answers(helix.api, run)[0][0] == sent
    assert [(each.subject, each.body) for each in sink.deliveries] == [("Grüße 😀", "Één\n.\nTwee")] * sent


def test_the_shipped_researcher_reads_drafts_is_held_for_its_reviewer_and_leaves_a_report(helix, mail):
    def web(received):
        if received.path == "/search":
            return {"results": [{"title": "Filing", "url": f"{site.url}/filing", "content": "Revenue"}]}
        return Answer("<h1>Filing</h1><p>Revenue rose 12%.", headers=HTML)

    def researcher(request):
        match [each.text for each in request.results]:
            case []:
                return call("web_search", query="revenue")
            case [found]:
                return call("fetch_url", url=json.loads(found)["results"][0]["url"])
            case [_, page]:
                return call("save_artifact", name="report.md", mimeType="text/markdown", content=page)
            case [_, page, _]:
                return call("send_email", to="ops@example.com", subject="Revenue", body=page)
        return call("complete", final_message="It rose.")

    (helix.folder / "agents").mkdir()
    shutil.copy(ROOT / "config/agents/researcher.toml", helix.folder / "agents")
    with MockServer(web) as site, MockModel(researcher) as model:
        rule = '[[policy]]\ntool = "helix.send_email"\naction = "hold"\nreviewer = "legal"'
        reviewer = '[reviewers.legal]\nnotify = "mailto:legal@example.com"'
        helix.configure(model.toml(), allow(site), f'[search]\nurl = "{site.url}/search"', rule, reviewer)
        api = helix.start()
        legal = helix.key("legal", "run.read", "hold.decide")
        run = api.run("agt_researcher", "How did revenue do? Mail ops@example.com.")
        assert api.until(run, "preflight.checked")["missing"] == []
        hold = api.until(run, "hold.queued")["hold_id"]
        [notice] = mail.wait_for(1)
        assert notice.recipients == ["legal@example.com"] and f"helix approve {hold}" in notice.body
        assert helix.cli("approve", hold, "--url", api.url, env={"HELIX_TOKEN": legal.token}).returncode == 0
        assert api.finish(run)["result"]["final_message"] == "It rose."
    assert (
        mail.deliveries[1].recipients == ["ops@example.com"]
        and "Revenue rose 12%." in mail.deliveries[1].body
    )
    assert [each["name"] for each in payloads(api.events(run), "artifact.created")] == ["report.md"]
