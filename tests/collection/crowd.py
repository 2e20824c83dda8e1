"""A survey in its own process, and simulated people who take it over HTTP."""

import random
import re
import socket
import subprocess
import sys
import time
from dataclasses import dataclass, field
from html import unescape
from http.client import HTTPConnection, HTTPException
from pathlib import Path
from urllib.parse import urlencode, urlsplit


def hidden_fields(page):
    fields = re.findall(r'type="hidden" name="(.+?)" value="(.*?)"', page)
    return {name: unescape(value) for name, value in fields}


class Survey:
    """`python -m collection survey` in `folder`. Leaving the block stops it as an owner would."""

    def __init__(self, folder, *settings):
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            self.port = probe.getsockname()[1]
        self.folder, self.url = Path(folder), f"http://127.0.0.1:{self.port}"
        (self.folder / "consent.txt").write_text("This is a test.\n\nYou may stop at any time.")
        self.settings = (
            "survey.consent=consent.txt",
            "situations=builtin",
            "out=people",
            *settings,
        )

    def start(self):
        command = [sys.executable, "-m", "collection", "survey", f"survey.port={self.port}"]
        self.process = subprocess.Popen(
            [*command, *self.settings], cwd=self.folder, stderr=subprocess.PIPE, text=True
        )
        said = ""
        while "Progress: " not in said:
            said += (line := self.process.stderr.readline())
            assert line, said
        self.progress_url = said.split()[-1]

    def kill(self):
        self.process.kill()
        self.process.communicate()

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.process.terminate()
        self.said = self.process.communicate(timeout=60)[1]


@dataclass
class Visitor:
    """Repeats whatever got no answer, as a person would, and notes what was acknowledged."""

    port: int
    name: str
    cookie: str = ""
    acknowledged: dict = field(default_factory=dict)
    latencies: list = field(default_factory=list)

    def take_part(self):
        dice, path = random.Random(self.name), f"/?PROLIFIC_PID={self.name}&SESSION_ID=s{self.name}"
        while not path.startswith("/done"):
            location, page = self._request("GET", path)
            if not location:
                answers = {item: dice.randint(1, 5) for item in re.findall(r'id="(i\d+)"', page)}
                form = {**hidden_fields(page), "consent": "yes", **answers}
                if 'name="_resume"' in page:
                    form = {**hidden_fields(page), "_resume": "yes"}
                for _ in range(1 + (dice.random() < 0.1)):  # Some click twice.
                    location, _ = self._request("POST", path, urlencode(form))
                self.acknowledged[urlsplit(path).path.rpartition("/")[2]] = answers
            path = location
        return self

    def _request(self, method, path, body=None):
        headers = {"Cookie": self.cookie, "Content-Type": "application/x-www-form-urlencoded"}
        for _ in range(600):
            connection = HTTPConnection("127.0.0.1", self.port, timeout=60)
            started = time.monotonic()
            try:
                connection.request(method, path, body, headers)
                response = connection.getresponse()
                page = response.read().decode()
            except (OSError, HTTPException):
                time.sleep(0.2)
                continue
            finally:
                connection.close()
            assert response.status in (200, 303), (response.status, page)
            self.latencies.append(time.monotonic() - started)
            self.cookie = response.getheader("Set-Cookie", self.cookie).partition(";")[0]
            return response.getheader("Location"), page
        raise TimeoutError(path)
