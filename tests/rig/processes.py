"""Child processes that are logged, waited for, and always ended."""

import os
import signal
import socket
import subprocess
import time
from pathlib import Path


def free_port():
    """A closed connection leaves the port in TIME_WAIT. A server can still bind it, but no other test is given it."""
    with socket.create_server(("127.0.0.1", 0)) as probe, socket.create_connection(probe.getsockname()):
        probe.accept()[0].close()
        return probe.getsockname()[1]


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def until(condition, timeout=60, explain=lambda: ""):
    """Wait for a condition and return its value. The timeout only ends a test that has failed."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting. {explain()}"
        time.sleep(0.01)
    return value


class Process:
    def __init__(self, command, log_path, env=None):
        self.command, self.log_path, self.env = [str(part) for part in command], Path(log_path), env or {}
        self.child = None

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.kill()

    def start(self):
        """Start it, with an empty log."""
        with self.log_path.open("wb") as log:
            self.child = subprocess.Popen(
                self.command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, env=os.environ | self.env
            )
        return self

    def log(self):
        return self.log_path.read_text(errors="replace")

    def wait_for_log(self, text, times=1):
        until(lambda: self.log().count(text) >= times, explain=self.log)

    def signal(self, number):
        self.child.send_signal(number)

    def stop(self):
        """End it cleanly, and return its exit status."""
        self.signal(signal.SIGTERM)
        return self.child.wait(60)

    def kill(self):
        if self.child:
            self.child.kill()
            self.child.wait()

    def measure(self, file, key):
        """A number from one of the files in which Linux describes the process."""
        lines = Path(f"/proc/{self.child.pid}/{file}").read_text().splitlines()
        return next(int(line.split()[1]) for line in lines if line.startswith(f"{key}:"))

    def cpu_seconds(self):
        fields = Path(f"/proc/{self.child.pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    def megabytes(self, peak=False):
        return self.measure("status", "VmHWM" if peak else "VmRSS") / 1024
