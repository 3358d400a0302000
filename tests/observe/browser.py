"""Drives one tab of headless Chromium through the DevTools protocol, over a pair of pipes."""

import base64
import json
import os
import shutil
import subprocess
import tempfile
import time
from typing import Any

PATIENCE = 60.0  # seconds; only a failing test waits this long
FLAGS = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
         "--disable-component-update", "--disable-sync", "--hide-scrollbars", "--remote-debugging-pipe",
         "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]


class Browser:
    def __init__(self) -> None:
        program = os.environ.get("CHROMIUM") or shutil.which("chromium")
        if program is None:
            raise RuntimeError("chromium is not on the PATH: install it, or set CHROMIUM")
        self._profile = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        flags = [*FLAGS, f"--user-data-dir={self._profile.name}", *(["--no-sandbox"] if os.geteuid() == 0 else [])]
        # Chromium reads commands from descriptor 3, and answers on 4.
        self._process = subprocess.Popen(["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1', "sh", program,
                                          *flags], stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)
        self._unread = b""
        self._last_id = 0
        self._session: dict[str, str] = {}
        self.events: list[dict[str, Any]] = []
        target = self.call("Target.createTarget", url="about:blank")["targetId"]
        self._session = self.call("Target.attachToTarget", targetId=target, flatten=True)
        for domain in ("Runtime", "Network", "Log"):
            self.call(f"{domain}.enable")
        self.resize(1280, 800)

    def close(self) -> None:
        self._process.terminate()
        self._process.communicate()
        self._profile.cleanup()

    def call(self, method: str, **params: Any) -> Any:
        assert self._process.stdin and self._process.stdout
        self._last_id += 1
        command = {"id": self._last_id, "method": method, "params": params, **self._session}
        self._process.stdin.write(json.dumps(command).encode() + b"\0")
        while True:
            while b"\0" not in self._unread:
                piece = self._process.stdout.read(1 << 16)
                if not piece:
                    raise RuntimeError("chromium has exited")
                self._unread += piece
            text, _, self._unread = self._unread.partition(b"\0")
            message = json.loads(text)
            if message.get("id") != self._last_id:
                self.events.append(message)
            elif "error" in message:
                raise RuntimeError(f"{method}: {message['error']}")
            else:
                return message["result"]

    def resize(self, width: int, height: int, scale: float = 1) -> None:
        self.call("Emulation.setDeviceMetricsOverride", width=width, height=height, deviceScaleFactor=scale,
                  mobile=False)

    def evaluate(self, script: str) -> Any:
        return self.call("Runtime.evaluate", expression=script, returnByValue=True)["result"].get("value")

    def texts(self, selector: str) -> list[str]:
        return list(self.evaluate(f"[...document.querySelectorAll({json.dumps(selector)})]"
                                  ".filter((one) => one.checkVisibility()).map((one) => one.textContent)") or [])

    def wait_for(self, selector: str, part: str = "", present: bool = True) -> None:
        deadline = time.monotonic() + PATIENCE
        while any(part in text for text in self.texts(selector)) != present:
            if time.monotonic() > deadline:
                raise AssertionError(f"{selector} with {part!r}: expected {present}, in {self.texts('body')}")
            time.sleep(0.02)

    def click(self, selector: str, part: str = "") -> None:
        """Presses the mouse on the first match that has `part` in its text."""
        self.wait_for(selector, part)
        x, y = self.evaluate(f"""(() => {{
            const target = [...document.querySelectorAll({json.dumps(selector)})]
                .find((one) => one.textContent.includes({json.dumps(part)}));
            target.scrollIntoView({{block: 'nearest'}});
            const box = target.getBoundingClientRect();
            return [box.x + box.width / 2, box.y + box.height / 2];
        }})()""")
        for kind in ("mousePressed", "mouseReleased"):
            self.call("Input.dispatchMouseEvent", type=kind, x=x, y=y, button="left", clickCount=1)

    def screenshot(self) -> bytes:
        return base64.b64decode(self.call("Page.captureScreenshot")["data"])
