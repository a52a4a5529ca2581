"""Opening a page in headless Chromium, driven over its DevTools pipe."""

import json
import os
import subprocess
from typing import NamedTuple

from tests.support.oracles import need_program

_FLAGS = (
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--remote-debugging-pipe",
)


class Visit(NamedTuple):
    requests: list[str]
    """Every address that was asked for, but the page's own and `data:` ones."""
    complaints: list[str]
    """Whatever the console shows: errors, warnings, exceptions, refusals."""


class Browser:
    def __init__(self, profile_folder):
        # Chromium does not start as root with its sandbox on.
        as_root = ["--no-sandbox"] if os.geteuid() == 0 else []
        command = [need_program("chromium"), *_FLAGS, *as_root, f"--user-data-dir={profile_folder}"]
        # It reads commands from descriptor 3 and answers on 4.
        self._process = subprocess.Popen(
            ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null', "sh", *command],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            bufsize=0,
        )
        self._unread, self._sent, self._events, self._session = b"", 0, [], {}
        target = self.call("Target.createTarget", url="about:blank")
        self._session = self.call("Target.attachToTarget", **target, flatten=True)
        for domain in ("Page", "Network", "Log", "Runtime"):
            self.call(f"{domain}.enable")

    def open(self, path, width=1200):
        metrics = {"width": width, "height": 900, "deviceScaleFactor": 1, "mobile": False}
        self.call("Emulation.setDeviceMetricsOverride", **metrics)
        self._events.clear()
        loader = self.call("Page.navigate", url=path.as_uri())["loaderId"]
        while self.value("[document.URL, document.readyState]") != [path.as_uri(), "complete"]:
            pass
        self.value("new Promise(done => requestAnimationFrame(() => setTimeout(done, 50)))")
        requests = [
            each["request"]["url"]
            for each in self._seen("Network.requestWillBeSent")
            if each["requestId"] != loader and not each["request"]["url"].startswith("data:")
        ]
        kinds = ("Log.entryAdded", "Runtime.consoleAPICalled", "Runtime.exceptionThrown")
        return Visit(requests, [json.dumps(each) for each in self._seen(*kinds)])

    def value(self, script):
        options = {"returnByValue": True, "awaitPromise": True}
        answer = self.call("Runtime.evaluate", expression=script, **options)
        assert "exceptionDetails" not in answer, answer
        return answer["result"].get("value")

    def call(self, method, **parameters):
        self._sent += 1
        message = {"id": self._sent, "method": method, "params": parameters, **self._session}
        self._process.stdin.write(json.dumps(message).encode() + b"\0")
        while (reply := self._receive()).get("id") != self._sent:
            self._events.append(reply)
        assert "error" not in reply, reply
        return reply["result"]

    def close(self):
        # Chromium shuts down when its pipe closes.
        self._process.stdin.close()
        try:
            self._process.wait(20)
        finally:
            self._process.kill()
            self._process.stdout.close()

    def _seen(self, *methods):
        return [each["params"] for each in self._events if each.get("method") in methods]

    def _receive(self):
        while b"\0" not in self._unread:
            chunk = self._process.stdout.read(1 << 20)
            assert chunk, "Chromium has gone"
            self._unread += chunk
        message, _, self._unread = self._unread.partition(b"\0")
        return json.loads(message)
