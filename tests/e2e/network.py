"""Hosts in network namespaces of their own, on one bridge, with cables that can be cut."""

import subprocess
from dataclasses import dataclass

#: Runs a command apart from the machine's network, mounts and processes. However it ends, the kernel then
#: removes every namespace and process that it made. Any user may do this, where user namespaces are allowed.
APART = [
    *("setpriv", "--pdeathsig", "KILL"),
    *("unshare", "--map-root-user", "--net", "--mount", "--pid", "--fork", "--kill-child", "--mount-proc"),
    *("sh", "-ec", 'mount -t tmpfs tmpfs /run; exec "$@"', "sh"),
]
NOBODY = "02:00:00:00:00:ff"


def why_unavailable():
    """Why this machine cannot make such a network, or None."""
    trial = (
        "ip netns add one; ip link add hub type bridge; ip link add to-one type veth peer name eth0 netns one"
    )
    done = subprocess.run([*APART, "sh", "-ec", trial], capture_output=True, text=True)
    return done.stderr.strip() if done.returncode else None


def ip(*commands, wrapper=()):
    subprocess.run([*wrapper, "ip", "-batch", "-"], input="\n".join(commands), text=True, check=True)


@dataclass(frozen=True)
class Host:
    address: str
    wrapper: tuple


class Network:
    """Only for a process under `APART`. It is on the bridge, at `address`, and reaches every host."""

    address = "192.0.2.254"

    def __init__(self):
        self._hosts, self._cuts = 0, set()
        ip(
            "link set lo up",
            "link add hub address 02:00:00:00:00:01 type bridge",
            f"addr add {self.address}/24 dev hub",
            "link set hub up",
        )

    def add_host(self, name):
        self._hosts += 1
        host = Host(f"192.0.2.{self._hosts}", ("nsenter", f"--net=/run/netns/{name}"))
        ip(
            f"netns add {name}",
            f"link add to-{name} type veth peer name eth0 netns {name}",
            f"link set dev to-{name} master hub up",
        )
        ip("link set lo up", f"addr add {host.address}/24 dev eth0", "link set eth0 up", wrapper=host.wrapper)
        return host

    def drop(self, sender, receiver):
        """What `sender` sends to `receiver` goes to an unused hardware address, so neither is told."""
        ip(f"neigh replace {receiver.address} lladdr {NOBODY} dev eth0 nud permanent", wrapper=sender.wrapper)
        self._cuts.add((sender, receiver))

    def restore(self, sender, receiver):
        ip(f"neigh del {receiver.address} dev eth0", wrapper=sender.wrapper)
        self._cuts.remove((sender, receiver))

    def heal(self):
        for cut in list(self._cuts):
            self.restore(*cut)
