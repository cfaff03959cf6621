"""The daemon as users run it."""

import json
import signal
import subprocess
import sys
import urllib.error
import urllib.request

from tests.rig.processes import Process, free_port, until

PRIORWATCH = [sys.executable, "-m", "priorwatch"]


class Daemon(Process):
    def __init__(self, folder, url, monitors, mqtt=None, **settings):
        folder.mkdir(exist_ok=True)
        self.port, self.config, self.state = free_port(), folder / "config.yaml", folder / "priorwatch.db"
        self.settings = {"mqtt": {"url": url, **(mqtt or {})}, "http": f"127.0.0.1:{self.port}", **settings}
        self.configure(monitors)
        super().__init__([*PRIORWATCH, "run", self.config], folder / "daemon.log")

    def configure(self, monitors):
        self.config.write_text(json.dumps(self.settings | {"monitors": monitors}))

    def reload(self, monitors):
        self.configure(monitors)
        reloads = self.log().count("reload")
        self.signal(signal.SIGHUP)
        self.wait_for_log("reload", reloads + 1)

    def get(self, path):
        """The status and the text of one of its pages; (None, "") if it does not answer."""
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        try:
            with opener.open(f"http://127.0.0.1:{self.port}{path}", timeout=30) as response:
                return response.status, response.read().decode()
        except urllib.error.HTTPError as error:
            return error.code, error.read().decode()
        except OSError:
            return None, ""

    def metric(self, name):
        """The sum over its labels."""
        lines = self.get("/metrics")[1].splitlines()
        return sum(float(line.split()[-1]) for line in lines if line.replace("{", " ").split()[0] == name)

    def ready(self):
        """Wait until it is subscribed."""
        until(lambda: self.get("/healthz")[0] == 200, explain=self.log)
        return self

    def replay(self, messages, only):
        """What `replay` makes of these (topic, payload) pairs under the same config."""
        lines = "".join(json.dumps({"topic": topic, "payload": payload}) + "\n" for topic, payload in messages)
        command = [*PRIORWATCH, "replay", self.config, "-", "--only", only]
        done = subprocess.run(command, input=lines, capture_output=True, text=True, check=True)
        return [json.loads(line)["payload"] for line in done.stdout.splitlines()]
