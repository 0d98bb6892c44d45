"""Agents, memory, messages, artifacts and providers."""

import hashlib
import json
import uuid

from harness import BUDGETS, CEILINGS, agent_params, eventually, payloads
from mocks.model import call
from refusals import code_of


def test_an_agent_reads_back_as_it_was_made_without_its_servers_credentials(sdk):
    server = {"url": "https://example.invalid/mcp", "auth": {"bearer": "bearer-0123456789"}}
    params = agent_params(
        prompt="Héllo \U0001f600", tools=["helix.web_search", "helix.create_docx"], metadata={"a": [1]}
    )
    made = sdk.agent.create(**params, external_mcp_servers=[server])
    assert params.items() <= made.items()
    assert (made["root_agent_id"], made["parent_agent_id"], made["lifecycle_state"]) == (
        made["id"],
        None,
        "active",
    )
    assert made["external_mcp_servers"] == [
        {"url": server["url"], "name": "example.invalid", "enabled": True}
    ]
    assert sdk.agent.get(made["id"]) == made


def test_an_update_changes_only_what_it_names(sdk):
    made = sdk.agent.create(**agent_params(prompt="old", directives="Be kind."))
    changed = sdk.agent.update(
        made["id"],
        name="other",
        metadata=None,
        budgets=BUDGETS | {"tokens_per_cycle": 5},
        constitution={"mutable_prompt": "new"},
    )
    assert (changed["name"], changed["budgets"]["tokens_per_cycle"], changed["ceilings"]) == (
        "other",
        5,
        CEILINGS,
    )
    assert changed["constitution"] == made["constitution"] | {"mutable_prompt": "new"}
    [entry] = sdk.agent.get(made["id"], include=["prompt_history"])["prompt_history"]
    assert entry["diff"] == "- old\n+ new"


def test_lists_page_newest_first_in_both_sdks_shapes(sdk, subject):
    made = [sdk.agent.create(**agent_params(), subject_ids=[subject])["id"] for _ in range(5)]
    seen, cursor = [], None
    for _ in range(3):
        page = sdk.agent.list(subject_id=subject, limit=2, cursor=cursor)
        assert (page["agents"], page["next_cursor"]) == (page["items"], page["cursor"])
        seen += [agent["id"] for agent in page["items"]]
        cursor = page["cursor"]
    assert (seen, cursor) == (made[::-1], None)
    assert {"ok": True, "lifecycle_state": "archived"}.items() <= sdk.agent.archive(made[0]).items()
    archived = sdk.agent.list(subject_id=subject, lifecycle_state="archived", limit=1000)["items"]
    assert [agent["id"] for agent in archived] == [made[0]]
    assert sdk.agent.list(root_agent_id="agt_unknown")["items"] == []
    assert code_of(sdk.run.create, made[0], "Too late.") == -32011


def test_memory_is_upserted_paged_and_deleted(sdk, stage, subject):
    root = stage.agent()
    first = sdk.memory.write(root, "notes", "a", {"n": 1}, subject_id=subject)
    second = sdk.memory.write(root, "notes", "a", None)
    assert (second["id"], second["created_at"], second["subject_id"]) == (
        first["id"],
        first["created_at"],
        None,
    )
    sdk.memory.write(root, "notes", "b", 2, subject_id=subject)
    sdk.memory.write(root, "other", "c", 3)
    page = sdk.memory.read(root, "notes", limit=1)
    rest = sdk.memory.read(root, "notes", cursor=page["next_cursor"])
    assert [each["key"] for each in page["records"] + rest["items"]] == ["b", "a"]
    assert sdk.memory.read(root, "notes", key="missing")["records"] == []
    assert sdk.memory.read(stage.agent(), "notes")["records"] == []
    assert code_of(sdk.memory.read, "agt_unknown", "notes") == -32005
    assert sdk.memory.delete(tree_root_id=root, subject_id=subject) == {"deleted": 1}
    assert [sdk.memory.delete(id=first["id"])["deleted"] for _ in range(2)] == [1, 0]
    assert sdk.memory.delete(tree_root_id=root) == {"deleted": 1}


def test_search_ranks_and_follows_writes_and_expiry(sdk, stage):
    root = stage.agent()
    sdk.memory.write(root, "n", "common", "the report is about the weather")
    sdk.memory.write(root, "n", "rare", {"text": "the report is about Zürich invoices"})
    sdk.memory.write(root, "n", "unrelated", "nothing here")
    sdk.memory.write(root, "elsewhere", "x", "invoices")

    def found(query, **options):
        return [each["key"] for each in sdk.memory.search(root, "n", query, **options)["items"]]

    best, other = sdk.memory.search(root, "n", "report invoices")["items"]
    assert (best["key"], other["key"], best["score"] > other["score"] > 0) == ("rare", "common", True)
    assert found("report invoices", k=1) == found("ZÜRICH") == ["rare"]
    sdk.memory.write(root, "n", "rare", "replaced", ttl_seconds=2)
    assert (found("invoices"), found("replaced")) == ([], ["rare"])
    eventually(lambda: found("replaced") == [])
    assert sdk.memory.read(root, "n", key="rare")["records"] == []


def test_a_message_wakes_a_sleeping_run_which_reads_it(sdk, stage):
    agent = stage.agent()
    run = stage.start(
        call("sleep", duration_seconds=500, reason="idle"),
        call("inbox_read"),
        lambda asked: asked.results[-1].text,
        agent=agent,
    )
    eventually(lambda: sdk.run.get(run)["state"] == "sleeping")
    sent = sdk.message.send(agent, {"ask": "status"})
    events = stage.events(run)
    assert payloads(events, "message.delivered") == [
        {"from_agent_id": sent["from_agent_id"], "message_id": sent["id"]}
    ]
    assert json.loads(sdk.run.get(run)["result"]["final_message"])["messages"][0]["body"] == {"ask": "status"}
    unread = sdk.message.send(agent, "later")
    assert sdk.message.inbox(agent)["messages"] == [unread]
    listed = sdk.message.list(tree_root_id=agent)["messages"]
    assert [each["read_at"] is None for each in listed] == [True, False]


def test_an_artifact_has_its_real_hash_and_bytes(sdk, stage):
    content = "é,€\n" * 2000
    run = stage.start(
        call("save_artifact", name="t.csv", mimeType="text/csv", content=content),
        "Done.",
        tools=["helix.save_artifact"],
    )
    [created] = payloads(stage.events(run), "artifact.created")
    artifact = sdk.artifact.get(created["artifact_id"])
    assert artifact["sha256"] == hashlib.sha256(content.encode()).hexdigest()
    assert (
        sdk.artifact.list(run_id=run)["artifacts"]
        == sdk.artifact.list(agent_id=artifact["created_by"]["agent_id"])["items"]
        == [artifact]
    )
    assert sdk.run.get(run)["result"]["artifact_ids"] == [artifact["id"]]
    download = sdk.artifact.bytes(artifact["id"])
    assert (download.mime_type, download.size) == ("text/csv", artifact["size_bytes"])
    assert b"".join(sdk.wait(download.body)) == content.encode()
    assert sdk.artifact.delete(artifact["id"]) == {"ok": True, "deleted": True}
    assert code_of(sdk.artifact.get, artifact["id"]) == -32008


def test_providers_are_managed_over_rest_and_their_keys_never_return(sdk, wire):
    route = "/api/me/llm-providers"
    body = {"name": str(uuid.uuid4()), "kind": "anthropic", "api_key": "secret-key-9876", "base_url": None}
    for change, word in (
        ({"name": ""}, "name_required"),
        ({"kind": "other"}, "invalid_kind"),
        ({"api_key": ""}, "api_key_required"),
        ({"kind": "openai_compat"}, "base_url_required_for_openai_compat"),
    ):
        response = wire.http.post(route, json=body | change)
        assert (response.status_code, response.json()["error"]) == (400, word)
    response = wire.http.post(route, json=body)
    made = response.json()
    assert (response.status_code, made["api_key_hint"]) == (201, "••••9876")
    assert wire.http.post(route, json=body).json()["error"] == "name_taken"
    assert made in sdk.provider.list()["providers"] and made in wire.http.get(route).json()["providers"]
    assert "secret-key" not in wire.http.get(route).text

    own = f"{route}/{made['id']}"
    assert code_of(sdk.agent.create, **agent_params(), runner={"provider_id": "unknown"}) == -32008
    assert code_of(sdk.agent.create, **agent_params(), runner={"provider_id": made["id"]}) == -32011
    assert wire.http.patch(own, json={"default_model": "m"}).json()["default_model"] == "m"
    agent = sdk.agent.create(**agent_params(), runner={"provider_id": made["id"]})
    assert agent["runner"] == {"provider_id": made["id"], "model": "m"}
    refused = wire.http.delete(own)
    assert (refused.status_code, refused.json()["error"], refused.json()["agent_count"]) == (
        409,
        "provider_in_use",
        1,
    )
    assert sdk.agent.update(agent["id"], runner=None)["runner"] is None
    assert (wire.http.delete(own).status_code, wire.http.get(own).status_code) == (204, 404)
