"""`helix cluster certs`, checked by the `openssl` command."""

import stat
import subprocess
import time

import pytest


def verifies(authority, certificate, *options):
    command = ["openssl", "verify", "-x509_strict", "-CAfile", authority, *map(str, options), certificate]
    return subprocess.run(command, capture_output=True).returncode == 0


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_nodes_made_now_and_later_share_an_authority_whose_key_none_of_them_gets(helix):
    certs, other = helix.folder / "certs", helix.folder / "other"
    assert helix.json("cluster", "certs", certs, "a", "b")["nodes"] == {n: str(certs / n) for n in "ab"}
    before = contents(certs)
    assert str(certs / "ca.key") in helix.cli("cluster", "certs", certs, "c.example").stdout
    assert before.items() < contents(certs).items()
    helix.json("cluster", "certs", other, "a")

    day = 24 * 3600
    for name in ("a", "b", "c.example"):
        assert {path.name for path in (certs / name).iterdir()} == {"ca.pem", "node.pem", "node.key"}
        pair = certs / "a/ca.pem", certs / name / "node.pem"
        assert verifies(*pair, "-purpose", "sslclient", "-attime", int(time.time()) - day)
        assert verifies(*pair, "-purpose", "sslserver", "-attime", int(time.time()) + 3650 * day)
        subject = subprocess.check_output(
            ["openssl", "x509", "-noout", "-subject", "-in", pair[1]], text=True
        )
        assert subject.replace(" ", "") == f"subject=OU=replica,CN={name}\n"
    assert not verifies(certs / "a/ca.pem", other / "a/node.pem")
    assert len({path.read_bytes() for path in certs.rglob("*.key")}) == 4
    assert {stat.S_IMODE(path.stat().st_mode) for path in (certs, *certs.rglob("*"))} == {0o600, 0o700}


@pytest.mark.parametrize(
    "name", ["a", "new", "../up", "x/y", ".", "", "a b", "é", "a,IP:1", "ca.key", "n" * 65]
)
def test_a_name_that_is_taken_or_unfit_makes_nothing(helix, name):
    certs = helix.folder / "certs"
    helix.json("cluster", "certs", certs, "a")
    before = contents(helix.folder)
    done = helix.cli("cluster", "certs", certs, "new", name)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert contents(helix.folder) == before


def test_an_authority_whose_key_is_missing_or_another_is_not_replaced(helix):
    certs = helix.folder / "certs"
    helix.json("cluster", "certs", certs, "a")
    (certs / "ca.key").unlink()
    assert "put the other back" in helix.cli("cluster", "certs", certs, "b").stderr
    (certs / "ca.key").write_bytes((certs / "a/node.key").read_bytes())
    assert "is not the key of" in helix.cli("cluster", "certs", certs, "b").stderr
    assert "name a folder and each node" in helix.cli("cluster", "certs", certs).stderr
    assert not (certs / "b").exists()
