"""The real mini-swe-agent as a strategy, against a mock model. It is large, so this is opt-in:

python3 -m venv /tmp/mini && /tmp/mini/bin/pip install mini-swe-agent
HELIX_TEST_MINI=/tmp/mini/bin build/venv/bin/pytest tests/e2e/test_mini_swe_agent.py
"""

import json
import os

import pytest
from missions import FIX, ORDERS
from mocks.web import Answer, MockServer

PROGRAMS = os.environ.get("HELIX_TEST_MINI")
STEPS = [f"cat {ORDERS}", FIX, "echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT"]


class UnstreamedModel(MockServer):
    """Chat Completions as mini calls it: one whole answer, which runs the next of `STEPS`."""

    def __init__(self):
        self.conversations = []
        super().__init__()

    def answer(self, received):
        messages = received.json()["messages"]
        self.conversations.append(json.dumps(messages))
        turn = sum(message["role"] == "assistant" for message in messages)
        function = {"name": "bash", "arguments": json.dumps({"command": STEPS[turn]})}
        calls = [{"id": f"call_{turn}", "type": "function", "function": function}]
        message = {"role": "assistant", "content": "Next.", "tool_calls": calls}
        return Answer(
            {
                "id": f"reply_{turn}",
                "object": "chat.completion",
                "model": "gpt-4o",
                "choices": [{"index": 0, "message": message, "finish_reason": "tool_calls"}],
                "usage": {"prompt_tokens": 1000, "completion_tokens": 100, "total_tokens": 1100},
            }
        )


@pytest.mark.skipif(not PROGRAMS, reason="set HELIX_TEST_MINI to the folder that holds `mini`")
def test_mini_mends_the_repository_from_inside_the_sandbox_and_is_charged_for(lab):
    with UnstreamedModel() as model:
        lab.env["PATH"] += f":{PROGRAMS}"
        lab.env |= {"OPENAI_API_KEY": "sk-test-0123456789", "OPENAI_BASE_URL": f"{model.url}/v1"}
        lab.env["LITELLM_LOCAL_MODEL_COST_MAP"] = "True"
        lab.configure('[strategies.mini]\npreset = "mini"\nmodel = "openai/gpt-4o"\ncost_usd = 0.25\n')
        result = lab.mission()
    assert result["verdict"] == "verified"
    assert lab.repo.git("diff", "--name-only", "HEAD", result["branch"]) == ORDERS
    assert "test_twenty_letters_get_a_tenth_off" in model.conversations[0]
    assert "def discount_percent" in model.conversations[1]
    # Three calls at gpt-4o's price, or the expected cost where mini's litellm cannot price them.
    assert result["cost_usd"] in (pytest.approx(3 * 0.0035), pytest.approx(0.25))
