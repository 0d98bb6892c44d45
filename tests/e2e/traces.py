"""Searches all that a data folder holds."""

import secrets
import subprocess


def marker():
    """Random, so that compression cannot hide it in a file."""
    return secrets.token_hex(12)


def traces(folder, text):
    """The files that have the text in their name or bytes, and the mirrors that have it in any object."""
    wanted, found = text.encode(), []
    for path in folder.rglob("*"):
        try:
            if text in path.name or (path.is_file() and wanted in path.read_bytes()):
                found.append(path)
        except FileNotFoundError:
            continue
    for mirror in folder.glob("mirrors/*"):
        dump = ["git", "--git-dir", mirror, "cat-file", "--batch-all-objects", "--batch"]
        if wanted in subprocess.run(dump, capture_output=True, check=True).stdout:
            found.append(mirror)
    return [str(path.relative_to(folder)) for path in found]
