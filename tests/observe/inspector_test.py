"""heddle_server --inspect, and the sample that records a loop, from outside."""

import json
import os
import re
import subprocess
import unittest

from running_server import Server, eventually


def ask(server, method, target):
    with server.client() as client:
        client.request(method, target)
        return client.getresponse().status


def snapshot(server, query=""):
    return json.loads(server.get("/debug/tasks" + query)[1])


class WithoutTheFlag(unittest.TestCase):
    def test_nothing_is_served_but_a_stall_is_still_warned_of(self):
        with Server() as server:
            for target in ("/debug/", "/debug/tasks", "/debug/metrics"):
                self.assertEqual(server.get(target)[0], 404)
            server.get("/stall?ms=1000", {"X-Request-Id": "hog"})
            warnings = [line for line in server.log().splitlines() if "request_id=hog" in line]
            self.assertEqual(len(warnings), 1, server.log())
            self.assertRegex(warnings[0], r'warning.*"GET /stall" request_id=hog, which last resumed .*routes.cpp:\d+')


class WithTheFlag(unittest.TestCase):
    def setUp(self):
        self.server = Server("--inspect", "--loops", "2")
        self.addCleanup(self.server.__exit__)

    def hold(self, target):
        request = f"GET {target} HTTP/1.1\r\nHost: a\r\nX-Request-Id: held\r\n\r\n"
        self.addCleanup(self.server.connect(request.encode()).close)

    def test_the_tree_shows_a_request_and_its_children(self):
        self.hold("/sleep?ms=600000&children=50")
        eventually(lambda: self.server.sleepers() == 50, "the children sleep")
        tasks = snapshot(self.server, "?filter=request_id%3Dheld")["tasks"]
        children = tasks[-1]
        self.assertEqual((children["title"], children["count"], children["state"], children["waits_for"]),
                         ("doze", 50, "suspended", "a timer"))
        self.assertRegex(children["stack"][0]["file"], "routes.cpp$")
        self.assertEqual(children["scope"], {"kind": "scope", "index": 0})
        self.assertEqual(tasks[children["parent"]]["title"], "GET /sleep")
        self.assertEqual(children["jobs"][0]["values"], {"request_id": "held"})
        self.assertIn("50 x doze: suspended", self.server.get("/debug/tasks.txt")[1])

    def test_the_tree_is_served_while_another_loop_is_blocked(self):
        self.hold("/stall?ms=3000")
        eventually(lambda: "request_id=held" in self.server.log(), "the stall is warned of")
        for _ in range(2):
            blockers = [one["blocked_by"] for one in snapshot(self.server)["dispatchers"] if one["blocked"]]
            self.assertIn("GET /stall", blockers)

    def test_prometheus_accepts_the_metrics(self):
        for target in ("/plaintext", "/plaintext", "/fanout", "/fail", "/nowhere"):
            self.server.get(target)
        text = self.server.get("/debug/metrics")[1]
        checked = subprocess.run(["promtool", "check", "metrics"], input=text, text=True, capture_output=True)
        self.assertEqual((checked.returncode, checked.stderr.strip()), (0, ""))
        self.assertIn('heddle_http_requests_total{method="GET",route="/plaintext",status="200"} 2\n', text)
        self.assertIn('heddle_http_requests_total{method="GET",route="/fail",status="500"} 1\n', text)
        self.assertIn("heddle_http_connections_accepted_total 6\n", text)
        self.assertRegex(text, r'heddle_threads{dispatcher="heddle-cpu"} [1-9]')
        self.assertRegex(text, r'heddle_loop_lag_seconds{dispatcher="heddle-loop-0"} \d')

    def test_a_trace_has_a_track_for_each_thread_and_an_arrow_for_each_hop(self):
        self.assertEqual(ask(self.server, "POST", "/debug/trace"), 405)
        self.assertEqual(ask(self.server, "PUT", "/debug/trace"), 204)
        self.server.get("/hops", {"X-Request-Id": "traced"})
        self.assertEqual(ask(self.server, "DELETE", "/debug/trace"), 204)
        events = json.loads(self.server.get("/debug/trace")[1])["traceEvents"]

        tracks = {one["tid"]: one["args"]["name"] for one in events if one["ph"] == "M"}
        slices = [one for one in events if one["ph"] == "X" and one["args"].get("request_id") == "traced"]
        self.assertRegex(" ".join(tracks[one["tid"]].split("-")[1] for one in slices),
                         "^(loop )+cpu loop block( loop)+$")

        def on_a_slice(end):
            return any(one["tid"] == end["tid"] and one["ts"] <= end["ts"] <= one["ts"] + one["dur"] for one in slices)

        starts = {one["id"]: one for one in events if one["ph"] == "s"}
        hops = [(starts[one["id"]], one) for one in events if one["ph"] == "f" and one["name"] == "hop"]
        self.assertEqual(sum(on_a_slice(start) and on_a_slice(end) for start, end in hops), 4)


class LoopRecordingSample(unittest.TestCase):
    def test_it_prints_what_it_recorded_and_where_to_see_it(self):
        with subprocess.Popen(os.environ["HEDDLE_LOOP_RECORDING"], stdout=subprocess.PIPE, text=True) as sample:
            printed = ""
            for line in sample.stdout:
                printed += line
                if re.search(r"http://127.0.0.1:\d+/debug/#loop", line):
                    sample.terminate()
        self.assertIn("Start, set a timer, end\n  start\n  end\n  timer\n", printed)
        self.assertIn("/debug/#loop", printed)


if __name__ == "__main__":
    unittest.main()
