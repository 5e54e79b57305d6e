"""The least that any tool must do: read cases, ask, count. Usage: URL CASES QUESTION [AT_ONCE]"""

import json
import sys
from pathlib import Path

import httpx

url, cases, question, *at_once = sys.argv[1:]


def is_correct(line):
    case = json.loads(line)
    request = {
        "model": "jev-latest",
        "state": case["state"],
        "questions": {"risk": json.loads(question)},
    }
    answer = client.post(f"{url}/v1/systemone", json=request).json()["answers"]["risk"]
    return (answer["noul"] >= 0.5) == case["labels"]["risk"]


lines = Path(cases).read_text().splitlines()
with httpx.Client() as client:
    if at_once:
        from concurrent.futures import ThreadPoolExecutor

        print(sum(ThreadPoolExecutor(int(at_once[0])).map(is_correct, lines)))
    else:
        print(sum(map(is_correct, lines)))
