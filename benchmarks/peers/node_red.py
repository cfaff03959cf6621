"""Node-RED with a function node that keeps a moving mean and variance. It stores nothing."""

import json
import subprocess
from pathlib import Path

from tests.rig.processes import Process

HOME = Path(__file__).parent
PROGRAM = HOME / "node_modules/node-red/red.js"

FUNCTION = """
const name = msg.topic.slice(6).replace("s/", "m/"), x = msg.payload.v;
const s = context.get(name) || {mean: x, variance: 1, h1: null};
const z = (x - s.mean) / Math.sqrt(s.variance), h1 = Math.abs(z) > 4;
s.variance += 0.02 * ((x - s.mean) ** 2 - s.variance);
s.mean += 0.02 * (x - s.mean);
const same = h1 === s.h1, decision = h1 ? "H1" : "H0";
s.h1 = h1;
context.set(name, s);
if (CHANGES && same && name !== "beacon") return null;
return [[
    {topic: "priorwatch/posterior/" + name, qos: 0, payload: {stream: name, mean: s.mean, sd: Math.sqrt(s.variance)}},
    {topic: "priorwatch/decision/" + name, qos: msg.qos, payload: {stream: name, value: x, z, decision}},
]];
"""


def node_red(folder, port, changes):
    if not PROGRAM.exists():
        subprocess.run(["npm", "install", "--no-save", "--no-package-lock", "--prefix", HOME, "node-red@4"], check=True)
    broker = {"broker": "127.0.0.1", "port": port, "protocolVersion": "5", "keepalive": 60, "cleansession": True}
    on_tab = {"z": "tab", "broker": "broker"}
    flows = [
        {"id": "tab", "type": "tab"},
        {"id": "broker", "type": "mqtt-broker", **broker},
        {"id": "in", "type": "mqtt in", **on_tab, "topic": "bench/#", "qos": 1, "datatype": "json", "wires": [["f"]]},
        {"id": "f", "type": "function", "z": "tab", "outputs": 1, "wires": [["out"]]}
        | {"func": FUNCTION.replace("CHANGES", json.dumps(changes))},
        {"id": "out", "type": "mqtt out", **on_tab, "wires": []},
    ]
    (folder / "flows.json").write_text(json.dumps(flows))
    settings = {"httpAdminRoot": False, "httpNodeRoot": False, "telemetry": {"enabled": False}, "uiHost": "127.0.0.1"}
    (folder / "settings.js").write_text(f"module.exports = {json.dumps(settings)}")
    return Process(["node", PROGRAM, "--userDir", folder, "flows.json"], folder / "node-red.log")
