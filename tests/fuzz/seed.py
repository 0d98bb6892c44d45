"""Gives each fuzzer a few real inputs to start from: seed.py BINARY CORPUS."""

import json
import os
import shutil
import sys
import tempfile
from pathlib import Path

TESTS = Path(__file__).resolve().parents[1]
os.environ["HELIX_BINARY"] = sys.argv[1]
sys.path.append(str(TESTS / "e2e"))

from harness import Helix, tool  # noqa: E402 (it reads the variable above)

corpus = Path(sys.argv[2])
shutil.copytree(TESTS / "workspace/validation/reports", corpus / "reports", dirs_exist_ok=True)
with tempfile.TemporaryDirectory() as folder:
    helix = Helix(folder)
    run = helix.play(
        tool("save_artifact", name="a", mimeType="text/plain", content="a"), "Done.", tools=["save_artifact"]
    )
    call = {"jsonrpc": "2.0", "id": 1, "method": "echo", "params": {"a": [1.5, "é", None]}}
    seeds = {
        "sse/run": helix.api.http.get(f"/aep/v1/runs/{run}/events").text[:600],
        "export/run": helix.api.http.get(f"/aep/v1/runs/{run}/export").text,
        "rpc/batch": json.dumps([call, 1]),
        "rpc/one": json.dumps(call),
        "reports/tap": "TAP version 13\n# Subtest: a\n    not ok 1 - b\n    1..1\nok 1 - a # SKIP\n1..1\n",
        "reports/cargo": "  Running unittests a.rs (a-1)\nrunning 1 test\ntest b ... ok\ntest result: ok.\n",
        "reports/go": '{"Action":"fail","Package":"a","Test":"TestB","Output":"c"}\n',
    }
    helix.close()
for name, text in seeds.items():
    (corpus / name).parent.mkdir(exist_ok=True)
    (corpus / name).write_text(text)
