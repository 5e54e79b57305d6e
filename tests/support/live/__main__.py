"""Runs one job of `support.live.propose`. It starts inside the network that has only loopback."""

import json
import socket
import sys
from importlib import import_module
from pathlib import Path

from support.live.model import ScriptedModel

assert [name for _, name in socket.if_nameindex()] == ["lo"]
path = Path(sys.argv[1])
job = json.loads(path.read_text())
driver = import_module(f"support.live.{job['agent'] if job['sdk_options'] is None else 'sdk'}")
model = ScriptedModel(job["calls"], driver.events)
driver.drive(job, model)
path.with_name("seen.json").write_text(json.dumps({"asked": model.asked, "heard": [*model.heard]}))
