"""Headless browsers without a network, driven with the standard library alone."""

import base64
import json
import os
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

from support.waiting import PATIENCE, wait_for

HEIGHT = 800


class Browser:
    """What tests do with a page. Subclasses speak each browser's protocol."""

    def __init__(self):
        self.folder = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        self.profile = Path(self.folder.name)
        self.downloads = self.profile / "downloads"
        self.start()

    def close(self):
        self.quit()
        self.folder.cleanup()

    def open(self, url, width=1200, scheme="light", forced_colours=False):
        """Loads the page anew, even if only its fragment differs from that of the last one."""
        if self.await_script("location.href").partition("#")[0] == url.partition("#")[0]:
            self.navigate("about:blank")
        self.emulate(width, scheme, forced_colours)
        self.navigate(url)
        self.wait_until(f"innerWidth === {width}")

    def evaluate(self, expression):
        """Its value, once the page has handled the events that were waiting."""
        settled = "new Promise((go) => requestAnimationFrame(() => setTimeout(go)))"
        return self.await_script(f"{settled}.then(() => {expression})")

    def wait_until(self, expression):
        return wait_for(lambda: self.evaluate(expression), expression)

    def each(self, selector, expression):
        """The expression's value for each matching element `e`."""
        found = f"document.querySelectorAll({json.dumps(selector)})"
        return self.evaluate(f"Array.from({found}, (e) => {expression})")

    def texts(self, selector):
        return self.each(selector, "e.textContent")

    def boxes(self, selector):
        """Where in the window each matching element is, leaving out those that are not drawn."""
        drawn = "e.checkVisibility() && e.getBoundingClientRect().toJSON()"
        return [box for box in self.each(selector, drawn) if box]

    def point(self, selector, click=False):
        """Moves the mouse to the middle of the first matching element."""
        self.evaluate(
            f"document.querySelector({json.dumps(selector)}).scrollIntoView({{block: 'center'}})"
        )
        box = self.boxes(selector)[0]
        self.mouse(round(box["x"] + box["width"] / 2), round(box["y"] + box["height"] / 2), click)

    def click(self, selector):
        self.point(selector, click=True)

    def choose(self, selector, value):
        """Sets a field or a picker as a user's choice would."""
        events = "['input', 'change'].map((name) => e.dispatchEvent(new Event(name)))"
        self.each(selector, f"(e.value = {json.dumps(value)}, {events})")


class Chromium(Browser):
    """Through the DevTools protocol, on a pipe."""

    PROGRAM = shutil.which("chromium") or shutil.which("chromium-browser")

    def start(self):
        flags = """--headless --disable-gpu --no-first-run --disable-background-networking
        --disable-component-update --disable-sync --remote-debugging-pipe""".split()
        flags += ["--host-resolver-rules=MAP * ~NOTFOUND", f"--user-data-dir={self.profile}"]
        if os.geteuid() == 0:
            flags.append("--no-sandbox")
        # Chromium reads commands from descriptor 3 and answers on 4.
        command = ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1', "sh", self.PROGRAM]
        self.process = subprocess.Popen(
            [*command, *flags], stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )
        self.unread = b""
        self.events = []
        self.session = {}
        self.call("Browser.setDownloadBehavior", behavior="allow", downloadPath=str(self.downloads))
        self.call(
            "Browser.grantPermissions",
            permissions=["clipboardReadWrite", "clipboardSanitizedWrite"],
        )
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", flatten=True, **target)
        for domain in "Page", "Runtime", "Log":
            self.call(f"{domain}.enable")

    def quit(self):
        self.process.communicate(b'{"id":1,"method":"Browser.close"}\0', timeout=PATIENCE)

    def receive(self):
        while b"\0" not in self.unread:
            more = self.process.stdout.read1()
            if not more:
                raise RuntimeError("Chromium has exited")
            self.unread += more
        message, self.unread = self.unread.split(b"\0", 1)
        return json.loads(message)

    def call(self, method, **params):
        message = {"id": 1, "method": method, "params": params, **self.session}
        self.process.stdin.write(json.dumps(message).encode() + b"\0")
        self.process.stdin.flush()
        while "id" not in (answer := self.receive()):
            self.events.append(answer)
        if "error" in answer:
            raise RuntimeError(answer["error"])
        return answer["result"]

    def take_events(self, *methods):
        taken = [event for event in self.events if event["method"] in methods]
        self.events = [event for event in self.events if event["method"] not in methods]
        return taken

    def take_errors(self):
        """Exceptions, and whatever the Content-Security-Policy blocked, since the last call."""
        return self.take_events("Runtime.exceptionThrown", "Log.entryAdded")

    def load(self, method, **params):
        self.take_events("Page.loadEventFired")
        self.call(method, **params)
        while not self.take_events("Page.loadEventFired"):
            self.events.append(self.receive())

    def navigate(self, url):
        self.load("Page.navigate", url=url)

    def reload(self):
        self.load("Page.reload")

    def back(self):
        history = self.call("Page.getNavigationHistory")
        entry = history["entries"][history["currentIndex"] - 1]
        self.take_events("Page.frameStoppedLoading")
        self.call("Page.navigateToHistoryEntry", entryId=entry["id"])
        while not self.take_events("Page.frameStoppedLoading"):
            self.events.append(self.receive())

    def emulate(self, width, scheme, forced_colours):
        size = {"width": width, "height": HEIGHT, "deviceScaleFactor": 1, "mobile": False}
        self.call("Emulation.setDeviceMetricsOverride", **size)
        features = [
            {"name": "prefers-color-scheme", "value": scheme},
            {"name": "forced-colors", "value": "active" if forced_colours else "none"},
        ]
        self.call("Emulation.setEmulatedMedia", features=features)

    def await_script(self, script):
        answer = self.call(
            "Runtime.evaluate", expression=script, awaitPromise=True, returnByValue=True
        )
        if "exceptionDetails" in answer:
            raise RuntimeError(answer["exceptionDetails"])
        return answer["result"].get("value")

    def press(self, *keys):
        for key in keys:
            text = "\r" if key == "Enter" else key
            self.call("Input.dispatchKeyEvent", type="keyDown", key=key, text=text)
            self.call("Input.dispatchKeyEvent", type="keyUp", key=key)

    def mouse(self, x, y, click):
        self.call("Input.dispatchMouseEvent", type="mouseMoved", x=x, y=y)
        for step in ("mousePressed", "mouseReleased") if click else ():
            self.call("Input.dispatchMouseEvent", type=step, x=x, y=y, button="left", clickCount=1)

    def screenshot(self):
        return base64.b64decode(self.call("Page.captureScreenshot")["data"])


class Firefox(Browser):
    """Through Marionette, on a loopback port. A message is its length, a colon, and JSON."""

    PROGRAM = shutil.which("firefox-esr") or shutil.which("firefox")
    ENTER = "\ue007"  # WebDriver's code for that key

    def start(self):
        preferences = {
            "marionette.port": 0,
            "network.dns.disabled": True,
            "browser.download.folderList": 2,
            "browser.download.dir": str(self.downloads),
            "browser.download.alwaysOpenPanel": False,
            "dom.events.testing.asyncClipboard": True,
        }
        lines = [f"user_pref({json.dumps(item)[1:-1]});\n" for item in preferences.items()]
        (self.profile / "user.js").write_text("".join(lines))
        flags = ["--headless", "--marionette", "--offline", "--no-remote", "--profile"]
        self.process = subprocess.Popen(
            [self.PROGRAM, *flags, self.profile],
            # The second variable lets call_window() reach the window around the page.
            env={**os.environ, "HOME": str(self.profile), "MOZ_REMOTE_ALLOW_SYSTEM_ACCESS": "1"},
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        port_file = self.profile / "MarionetteActivePort"
        port = wait_for(lambda: port_file.exists() and port_file.read_text(), "Firefox to start")
        with socket.create_connection(("127.0.0.1", int(port)), PATIENCE) as connection:
            self.stream = connection.makefile("rwb")
        self.receive()  # its greeting
        self.call("WebDriver:NewSession")
        self.call("WebDriver:SetWindowRect", width=1400, height=HEIGHT + 200)

    def quit(self):
        self.call("Marionette:Quit", flags=["eForceQuit"])
        self.stream.close()
        self.process.wait(PATIENCE)

    def receive(self):
        length = b""
        while (byte := self.stream.read(1)) != b":":
            if not byte:
                raise RuntimeError("Firefox has exited")
            length += byte
        return json.loads(self.stream.read(int(length)))

    def call(self, method, **params):
        message = json.dumps([0, 1, method, params]).encode()
        self.stream.write(b"%d:%s" % (len(message), message))
        self.stream.flush()
        _, _, error, answer = self.receive()
        if error:
            raise RuntimeError(error["message"])
        return (answer or {}).get("value")

    def call_window(self, script):
        """Runs a script in the browser's own window, rather than in the page."""
        self.call("Marionette:SetContext", value="chrome")
        value = self.call("WebDriver:ExecuteScript", script=script)
        self.call("Marionette:SetContext", value="content")
        return value

    def take_errors(self):
        """Exceptions, and whatever the Content-Security-Policy blocked, since the last call."""
        return self.call_window("""
            const messages = Services.console.getMessageArray().map((each) => each.message);
            Services.console.reset();
            return messages.filter((text) => /Error: ("Content-Sec|.*"file:)/s.test(text));""")

    def navigate(self, url):
        self.call("WebDriver:Navigate", url=url)

    def reload(self):
        self.call("WebDriver:Refresh")

    def back(self):
        self.call("WebDriver:Back")

    def emulate(self, width, scheme, forced_colours):
        self.call_window(f"""
            const {{style}} = gBrowser.selectedBrowser;
            style.minWidth = style.maxWidth = "{width}px";
            style.minHeight = style.maxHeight = "{HEIGHT}px";
            const set = Services.prefs.setIntPref;
            set("layout.css.prefers-color-scheme.content-override", {int(scheme == "light")});
            set("browser.display.document_color_use", {2 if forced_colours else 1});""")

    def await_script(self, script):
        return self.call("WebDriver:ExecuteScript", script=f"return {script}")

    def perform(self, kind, actions):
        self.call(
            "WebDriver:PerformActions", actions=[{"type": kind, "id": kind, "actions": actions}]
        )

    def press(self, *keys):
        values = [self.ENTER if key == "Enter" else key for key in keys]
        steps = "keyDown", "keyUp"
        self.perform("key", [{"type": step, "value": value} for value in values for step in steps])

    def mouse(self, x, y, click):
        steps = ("pointerDown", "pointerUp") if click else ()
        move = {"type": "pointerMove", "x": x, "y": y}
        self.perform("pointer", [move, *({"type": step, "button": 0} for step in steps)])

    def screenshot(self):
        return base64.b64decode(self.call("WebDriver:TakeScreenshot", full=False))
