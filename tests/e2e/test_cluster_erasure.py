"""An erasure reaches the mirrors of every node, also of one that is away."""

from harness import eventually
from missions import FIX, command
from test_cluster_missions import Town
from traces import marker, traces


def launch(town, goal):
    inputs = {"repo": str(town.repo.path)}
    return town.api.run("agt_mission", goal, inputs=inputs, subject_ids=["cust-1042"])


def test_no_node_keeps_an_erased_mission_and_none_brings_it_back(tmp_path):
    private = marker()
    with Town(tmp_path, replicas=3) as town:
        town.repo.write({"draft.txt": private})
        town.begin(command("good", f'echo "$HELIX_PROMPT" > notes.txt; {FIX}'))
        town.verified(launch(town, private))
        eventually(lambda: all(traces(node.data, private) for node in town.nodes))
        eventually(lambda: all(len(town.refs(node.name)) == 2 for node in town.replicas))
        away = [next(node for node in town.followers() if node.name != "a"), *town.executors]
        for node in away:
            node.kill()
        eventually(lambda: len(town.status()) == 2)

        manifest = town.api.rpc("subject.erase", subject_id="cust-1042", mode="redact")
        absent = {
            entry["id"] for entry in manifest["retained"] if entry["reason"] == "erased_when_it_returns"
        }
        assert absent == {node.name for node in away}
        assert [traces(node.data, private) for node in town.nodes if node not in away] == [[], []]
        for node in away:
            node.start()
        eventually(lambda: not any(traces(node.data, private) for node in town.nodes))
        (town.repo.path / "draft.txt").unlink()
        town.verified(town.launch())


def test_an_executor_commits_no_credential_of_its_own_machine(tmp_path):
    key = marker()
    with Town(tmp_path) as town:
        [executor] = town.executors
        executor.env["DEPLOY_TOKEN"] = key
        town.install(executor.name, "token", f"echo {key}")
        town.install("a", "token", "true")
        town.begin("[mission]\nmax_attempts = 1\n" + command("leaky", f"token | tee leak.txt; {FIX}"))
        result = town.api.finish(town.launch())["result"]
        assert result["attempts"][0]["reason"] == "leak.txt holds a credential"
        eventually(lambda: not any(traces(node.data, key) for node in town.nodes))
