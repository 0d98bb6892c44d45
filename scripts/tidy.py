"""Runs clang-tidy over the C++ sources, a folder at a time, skipping folders that passed unchanged.

Most of clang-tidy's time goes on library headers, so a folder's files are checked as one unit.
Names in anonymous namespaces must therefore be unique within a folder.
"""

import hashlib
import os
import subprocess
import sys
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PASSED = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "helix-tidy"
FLAGS = ["-std=c++20", "-I.", "-DBOOST_TEST_DYN_LINK", "-DSPDLOG_COMPILED_LIB", "-DSPDLOG_FMT_EXTERNAL"]
FLAGS += ["-DTOML_HEADER_ONLY=0", "-isystem/usr/include/libxml2", '-DHELIX_VERSION="0"']
FLAGS += ["-isystembuild/grammars/node_modules/tree-sitter/vendor/tree-sitter/lib/include"]


def output(*command: str) -> str:
    return subprocess.run(command, cwd=ROOT, check=True, stdout=subprocess.PIPE, text=True).stdout


def check(folder: str, sources: list[str]) -> bool:
    unit = Path("build/tidy") / (folder.replace("/", "-") + ".cpp")
    (ROOT / unit).parent.mkdir(parents=True, exist_ok=True)
    (ROOT / unit).write_text("".join(f'#include "{source}"\n' for source in sources))
    inputs = output("g++", "-MM", *FLAGS, str(unit)).replace("\\\n", " ").split()[1:]
    digest = hashlib.sha256()
    for name in [".clang-tidy", "scripts/tidy.py", *inputs]:
        digest.update((ROOT / name).read_bytes())
    stamp = PASSED / digest.hexdigest()
    if stamp.exists():
        return True
    command = ["clang-tidy-16", "--quiet", "--header-filter=.*", str(unit), "--", *FLAGS]
    result = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    if result.returncode != 0:
        print(result.stdout or result.stderr, flush=True)
        return False
    stamp.touch()
    return True


def main(prefixes: list[str]) -> int:
    folders: dict[str, list[str]] = defaultdict(list)
    for source in output("git", "ls-files", "--cached", "--others", "--exclude-standard", "*.cpp").split():
        if not prefixes or source.startswith(tuple(prefixes)):
            is_program = source.startswith(("bench/", "tests/fuzz/"))
            folders[source if is_program else os.path.dirname(source)].append(source)
    PASSED.mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return 0 if all(list(pool.map(check, folders, folders.values()))) else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
