import pytest
from harness import payloads
from helix_sdk import AEPError


def code_of(work, *args, **kwargs):
    """The code of the error that an SDK call must raise."""
    with pytest.raises(AEPError) as raised:
        work(*args, **kwargs)
    return raised.value.code


def outcomes(events):
    """For each tool call, "ok" or the symbol that its error starts with."""
    summaries = [each["result_summary"] for each in payloads(events, "tool.returned")]
    return ["ok" if each["ok"] else each["preview"].split(":")[0] for each in summaries]
