"""Checks an export with nothing but the rules in docs/record.md."""

import base64
import json
from hashlib import sha256

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey


def verify(data, public_key):
    """Returns the number of events, or raises."""
    key = Ed25519PublicKey.from_public_bytes(base64.b64decode(public_key))

    def signed(record, *parts):
        key.verify(base64.b64decode(record["signature"]), "\n".join(map(str, parts)).encode())

    *body, last = data.removesuffix(b"\n").split(b"\n")
    end, header = json.loads(last), json.loads(body[0])
    assert end["record"] == "end" and end["sha256"] == sha256(b"".join(x + b"\n" for x in body)).hexdigest()
    signed(end, "helix export", end["sha256"])
    assert (header["record"], header["format"], header["public_key"]) == ("export", 1, public_key)

    agenda, lines, total = [header["run_id"]], iter(body[1:]), 0
    for wanted in agenda:
        record = json.loads(line := next(lines))
        if record.get("record") in ("gone", "artifact"):
            assert record["id"] == wanted
            content = b""
            while len(content) < record.get("size_bytes", 0):
                content += base64.b64decode(json.loads(next(lines))["base64"])
            assert not content or sha256(content).hexdigest() == record["sha256"]
            continue
        count, head, ended, blanked = 0, bytes(32), False, set()
        while "event_id" in record:
            assert (record["run_id"], record["event_id"]) == (wanted, f"evt_{wanted[4:]}_{count + 1:010}")
            payload, split = record["payload"], record["content_at"]
            envelope, content = line[:split], line[split : line.rindex(b'},"content_at":')]
            if record["type"] == "content.erased":
                ranges = payload["blanked"]
                named = ",".join(map(str, ranges))
                signed(payload, "helix erasure", wanted, count, head.hex(), payload["erasure_id"], named)
                for first, final in zip(ranges[::2], ranges[1::2], strict=True):
                    blanked -= set(range(first, final + 1))
            count += 1
            if "digest" in record:
                assert content.lstrip(b",") == b'"erased":true'
                digest = bytes.fromhex(record["digest"])
                blanked.add(count)
            else:
                digest = sha256(bytes.fromhex(record["salt"]) + content).digest()
            head = sha256(head + envelope + digest).digest()
            ended |= record["type"] == "run.ended"
            names = {"subagent.spawned": "child_run_id", "artifact.created": "artifact_id"}
            if record["type"] in names and not payload.get("inherited"):
                agenda.append(payload[names[record["type"]]])
            record = json.loads(line := next(lines))
        assert [record[name] for name in ("run_id", "count", "head", "ended")] == [
            wanted,
            count,
            head.hex(),
            ended,
        ]
        signed(record, "helix run", wanted, count, head.hex(), json.dumps(ended))
        assert not blanked
        total += count
    assert next(lines, None) is None
    return total
