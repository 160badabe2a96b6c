"""Finds the examples in a page of the manual, and runs them as a reader would.

| Block | What is done |
|---|---|
| `sh` | Each line is run, and must exit 0 unless it ends in `# exit N` |
| `python` | It is run |
| `text` | Its lines must stand in the output of the block before, in order. `…` is anything |
| `toml` | It must be a valid config |
| `crontab` | Each job is run in cron's environment, and must be silent |
| `yaml` | Each `run:` of sitemapkit is run |
| Any with `title="NAME"` | It is saved under that name |

`<!-- not run: why -->` on the line before a block leaves it out.
"""

import contextlib
import io
import os
import re
import shlex
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

from support import write

TODAY = "2027-01-02"  # as the manual shows it
_BLOCK = re.compile(r"(?ms)^(<!-- not run: [^\n]+ -->\n)?```(\w*)([^\n]*)\n(.*?)^```$")
_NEEDS_A_SHELL = re.compile(r"[|>;&$*]")
_KEPT_FOR_CRON = (
    *("PYTHONPATH", "SITEMAPKIT_GOOGLE_API"),
    *("SITEMAPKIT_YANDEX_API", "SITEMAPKIT_YANDEX_TOKEN"),
)
_QUOTED = re.compile(r"'[^']*'")


@dataclass
class Block:
    language: str
    title: str | None
    text: str
    is_run: bool


def blocks(page):
    return [
        Block(language, title and title[1], text, not excuse)
        for excuse, language, info, text in _BLOCK.findall(page.read_text(encoding="utf-8"))
        for title in [re.search(r'title="(.+)"', info)]
    ]


class Reader:
    """`places` maps what the manual names, such as a server's folder, to the test's own."""

    def __init__(self, cli, monkeypatch, places):
        self.cli, self.monkeypatch, self.places = cli, monkeypatch, places
        self.output, self.names = "", {}

    def follow(self, block):
        title, text = block.title, block.text
        for theirs, ours in self.places.items():
            title, text = title and title.replace(theirs, ours), text.replace(theirs, ours)
        if title:
            write(Path(title).resolve().relative_to(Path.cwd()), text)
        if not title or block.language == "toml":
            getattr(self, block.language)(text)

    def sh(self, text):
        lines = text.replace("\\\n", " ").splitlines()
        self.output = "".join(self._run(line) for line in lines if line and line[0] != "#")

    def python(self, text):
        with contextlib.redirect_stdout(io.StringIO()) as printed:
            exec(text, self.names)
        self.output = printed.getvalue()

    def text(self, text):
        output = self.output.replace(time.strftime("%Y-%m-%d", time.gmtime()), TODAY)
        lines = iter(output.splitlines())
        for shown in filter(str.strip, text.splitlines()):
            pattern = ".*".join(re.escape(part) for part in shown.split("…"))
            is_there = shown.strip() == "…" or any(re.fullmatch(pattern, line) for line in lines)
            assert is_there, f"{shown!r} is not in:\n{output}"

    def toml(self, text):
        done = self.cli("build", "--config", write("example.toml", text), "--help")
        assert done.exit_code == 0, done.output

    def crontab(self, text):
        cron = {"PATH": "/usr/bin:/bin", "HOME": str(Path.cwd())}
        cron |= {name: os.environ[name] for name in _KEPT_FOR_CRON if name in os.environ}
        cron |= dict(re.findall(r"(?m)^(\w+)=(.*)$", text))
        jobs = re.findall(r"(?m)^(?:[\d*]+ +){5}(.*)$", text)
        assert jobs
        for job in jobs:
            assert _shell(job, env=cron, cwd="/") == (0, "")

    def yaml(self, text):
        steps = re.findall(r"run: (sitemapkit .*)", text)
        assert steps
        self.sh("\n".join(steps))

    def _run(self, line):
        words = shlex.split(line, comments=True)
        if words[0] == "export":
            self.monkeypatch.setenv(*words[1].split("=", 1))
            return ""
        if words[0] == "cd" and len(words) == 2:
            self.monkeypatch.chdir(words[1])
            return ""
        if words[0] == "sitemapkit" and not _NEEDS_A_SHELL.search(_QUOTED.sub("", line)):
            done = self.cli(*words[1:])  # in this process, which spares loading the engine
            code, output = done.exit_code, done.stdout + done.stderr
        else:
            path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
            code, output = _shell(line, env={**os.environ, "PATH": path})
        wanted = re.search(r"# exit (\d)", line)
        assert code == (int(wanted[1]) if wanted else 0), f"{line}\n{output}"
        return output


def _shell(line, env, cwd=None):
    # Only this process has example.com led to loopback. Another finds a proxy that is not there.
    env = env | dict.fromkeys(("http_proxy", "https_proxy"), "http://127.0.0.1:0")
    env |= {"no_proxy": "127.0.0.1"}  # the stand-ins for the engines
    done = subprocess.run(
        ["sh", "-c", line], env=env, cwd=cwd, capture_output=True, encoding="utf-8"
    )
    return done.returncode, done.stdout + done.stderr
