"""The least that any tool must do: read cases, ask one by one, count. Usage: URL CASES QUESTION"""

import json
import sys
from pathlib import Path

import httpx

url, cases, question = sys.argv[1:]
correct = 0
with httpx.Client() as client:
    for line in Path(cases).read_text().splitlines():
        case = json.loads(line)
        request = {
            "model": "jev-latest",
            "state": case["state"],
            "questions": {"risk": json.loads(question)},
        }
        answer = client.post(f"{url}/v1/systemone", json=request).json()["answers"]["risk"]
        correct += (answer["noul"] >= 0.5) == case["labels"]["risk"]
print(correct)
