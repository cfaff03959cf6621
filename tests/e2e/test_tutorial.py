"""The tutorial's own config and commands, on a local broker and a stand-in for ntfy."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.rig.endpoints import Webhook
from tests.rig.processes import Process, until

PAGE = (Path(__file__).parents[2] / "docs/tutorial.md").read_text()


@pytest.mark.skipif(not shutil.which("mosquitto_pub"), reason="needs mosquitto_pub, which is not installed")
def test_the_tutorial_ends_with_an_alarm_on_the_phone(tmp_path, monkeypatch, broker, client, running):
    phone = running(Webhook())
    [port] = re.findall(r":(\d+)/", phone.url)
    page = PAGE.replace("localhost:1883", f"127.0.0.1:{broker.port}").replace("ntfys://", f"ntfy://127.0.0.1:{port}/")
    [config] = re.findall(r"```yaml\n(.*?)```", page, re.DOTALL)
    _install, check, run, healthy, thaw, acknowledge, repair, forget = re.findall(r"```sh\n(.*?)```", page, re.DOTALL)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}:{os.environ['PATH']}")
    monkeypatch.setenv("PRIORWATCH_HTTP", "127.0.0.1:0")
    Path("priorwatch.yaml").write_text(re.sub("notify: (.*)", r'notify: [{url: "\1", group_wait: 1s}]', config))

    def typed(commands):
        return subprocess.run(["bash", "-ec", commands], capture_output=True, text=True, check=True).stdout

    assert "Healthy (H0) means at most -15 °C" in typed(check)
    assert len(phone.received) == 1
    running(Process(run.split(), tmp_path / "daemon.log"))
    client.expect("status")
    typed(healthy)
    client.expect("decision", 7)
    assert client.expect("alarm", 2)[-1]["state"] == "ok"
    typed(thaw)
    assert until(lambda: phone.titles()[1:]) == re.findall(r'your phone says "(.*?)"', page)
    assert until(lambda: "Sam" in typed(acknowledge))
    typed(repair)
    assert until(lambda: phone.titles()[2:]) == re.findall(r'quietly, that "(.*?)"', page)
    typed(forget)
    assert until(lambda: not typed(f"mosquitto_sub -p {broker.port} -h 127.0.0.1 -t 'priorwatch/alarm/#' -W 1 || true"))
