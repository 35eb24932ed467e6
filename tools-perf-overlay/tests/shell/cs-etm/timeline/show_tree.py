# SPDX-License-Identifier: GPL-2.0
"""Check that the standard input is a well-formed Chrome trace, and print each track as a tree."""
import json
import sys
from decimal import Decimal


def show_track(events, durations):
    """Slices must nest, and time must not go back."""
    lines = []
    stack = []
    now = 0
    for event in (e for e in events if e["ph"] in "BE"):
        assert event["ts"] >= now, f"time goes back at {event}"
        now = event["ts"]
        if event["ph"] == "B":
            lines.append("| " * len(stack) + ascii(event["name"])[1:-1])
            stack.append((len(lines) - 1, now, event["name"]))
        else:
            line, start, name = stack.pop()
            assert name == event["name"], f"{event} ends {name}"
            if durations:
                lines[line] += f" {round((now - start) / 1000)}ms"
    assert not stack, "a slice never ends"
    lines += [e["cat"] + ": " + e["name"] for e in events if e["ph"] == "i"]
    print("\n".join(lines))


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
