# SPDX-License-Identifier: GPL-2.0
"""Check that the standard input is a well-formed Chrome trace, and print each track as a tree."""
import json
import sys
from decimal import Decimal


def show_track(events, durations):
    """Slices must nest. Of those that start together, the outer one must be written first."""
    ends = []
    for event in sorted((e for e in events if e["ph"] == "X"), key=lambda e: e["ts"]):
        end = event["ts"] + event["dur"]
        while ends and ends[-1] < event["ts"]:
            ends.pop()
        assert event["dur"] > 0 and (not ends or end < ends[-1]), f"{event} does not nest"
        length = f" {round(event['dur'] / 1000)}ms" if durations else ""
        print("| " * len(ends) + ascii(event["name"])[1:-1] + length)
        ends.append(end)
    for event in (e for e in events if e["ph"] == "i"):
        print(event["cat"] + ": " + event["name"])


def main():
    """The decoding is strict: invalid UTF-8 and raw control characters are errors."""
    trace = json.loads(sys.stdin.buffer.read().decode("utf-8"), parse_float=Decimal)
    tracks = {}
    for event in trace["traceEvents"]:
        tracks.setdefault((event["pid"], event["tid"]), []).append(event)

    for (pid, tid), events in sorted(tracks.items()):
        names = [ascii(e["args"]["name"])[1:-1] for e in events if e.get("name") == "thread_name"]
        print(f"thread {pid}/{tid}", *names)
        show_track(events, "--durations" in sys.argv)


main()
