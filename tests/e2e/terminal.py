"""A program on a real pseudo-terminal, and what a person would see there."""

import contextlib
import os
import re
import select
import subprocess

COLOUR = re.compile(r"\x1b\[\d+m")
OTHER_ESCAPE = re.compile(r"\x1b\[\?7[lh]")
ERASE_LINE = "\r\x1b[K"


class Terminal:
    """`raw` is all that the program has written so far."""

    def __init__(self, command, env, **options):
        self._master, slave = os.openpty()
        self._bytes = b""
        # With the terminal as its controlling one, the program gets a typed Ctrl-C as a signal.
        self.process = subprocess.Popen(
            ["setsid", "--ctty", *command],
            env={"TERM": "xterm", "NO_COLOR": ""} | env,
            **{"stdin": slave, "stdout": slave, "stderr": slave} | options,
        )
        os.close(slave)

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.process.kill()
        self.process.wait()
        os.close(self._master)

    @property
    def raw(self):
        return self._bytes.decode(errors="replace")

    @property
    def screen(self):
        """The text that is left, without its colours."""
        lines = OTHER_ESCAPE.sub("", COLOUR.sub("", self.raw)).split("\r\n")
        return "\n".join(line.split(ERASE_LINE)[-1] for line in lines)

    def _read(self):
        assert select.select([self._master], [], [], 90)[0], self.raw
        with contextlib.suppress(OSError):
            self._bytes += (more := os.read(self._master, 65536))
            return more
        return b""

    def expect(self, text):
        while text not in self.raw:
            assert self._read(), self.raw

    def type(self, keys):
        os.write(self._master, keys.encode())

    def finish(self):
        while self._read():
            pass
        return self.process.wait()
