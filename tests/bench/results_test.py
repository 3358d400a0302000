"""The benchmarks' arithmetic and bookkeeping, on made-up figures."""

import sys
import unittest
from xml.etree import ElementTree

import chart
import programs
import trials
from results import judge, suite_of, table
from rows import HTTP, Row

TIME = Row("time", "ns", "time <a & b>", must=1, aim=2)
ROWS = {row.name: row for row in HTTP}


class Judging(unittest.TestCase):
    def test_the_ratio_is_taken_round_by_round_against_the_best_median(self):
        result = judge(TIME, {"heddle": [10, 20, 10], "steady": [15, 30, 20], "lucky": [1, 50, 60]})
        self.assertEqual(result["best_peer"], "steady")
        self.assertEqual(result["ratio"]["samples"], [1.5, 1.5, 2])
        self.assertEqual(result["verdict"], "must")

    def test_a_loss_is_reported(self):
        self.assertEqual(judge(TIME, {"heddle": [10], "peer": [9]})["verdict"], "short")

    def test_more_requests_are_better_and_a_server_without_a_parser_is_no_peer(self):
        result = judge(ROWS["http_64"], {"heddle": [220], "epoll": [300], "h2o": [200], "go": [100]})
        self.assertEqual((result["best_peer"], result["ratio"]["median"], result["verdict"]), ("h2o", 1.1, "aim"))

    def test_a_ceiling_is_judged_without_a_peer(self):
        verdicts = [judge(ROWS["idle_bytes"], {"heddle": [size]})["verdict"] for size in (512, 1024, 1025)]
        self.assertEqual(verdicts, ["aim", "must", "short"])

    def test_figures_of_zero_give_no_ratio(self):
        self.assertIsNone(judge(ROWS["rest_cpu"], {"heddle": [0], "go": [0]})["ratio"])

    def test_the_table_and_the_chart_show_the_geometric_mean(self):
        samples = {"time": {"heddle": [1], "a": [8]}, "other": {"heddle": [2], "b": [1]}}
        suite = suite_of("scheduler", [TIME, Row("other", "ms", "other")], samples)
        self.assertIn("2 ratios to the best peer: 2.00", table(suite))
        words = "".join(ElementTree.fromstring(chart.svg({"machine": "", "suites": [suite]})).itertext())
        for expected in ("2.00×", "8.00×", "0.50×", TIME.title):
            self.assertIn(expected, words)


class Running(unittest.TestCase):
    def test_a_slow_peer_far_behind_is_measured_once(self):
        def slow(name, figure):
            return trials.Trial(name, [TIME], lambda: [figure], seconds=60)

        samples, _ = trials.interleave([slow("heddle", 90), slow("best", 10), slow("near", 11), slow("far", 90)], 3)
        counts = {name: len(values) for name, values in samples["time"].items()}
        self.assertEqual(counts, {"heddle": 3, "best": 3, "near": 3, "far": 1})

    def test_rivals_are_paired_and_a_wrong_result_is_a_failure(self):
        answers = {"--list": "lock ns\nlock/std ns\nbad ns", "lock": 2, "lock/std": 6}
        script = f"import sys; print({answers}[sys.argv[1]])"
        samples, failures = trials.interleave(programs.trials_of("heddle", [sys.executable, "-c", script]), 2)
        self.assertEqual(samples, {"lock": {"heddle": [2, 2], "std": [6, 6]}})
        self.assertEqual([failure.split(":")[0] for failure in failures], ["heddle, bad"])

    def test_two_programs_cannot_mix_their_figures_under_one_name(self):
        samples, failures = trials.interleave([trials.Trial("heddle", [TIME], lambda n=n: [n]) for n in (1, 2)], 1)
        self.assertEqual((samples["time"]["heddle"], len(failures)), ([1], 1))


if __name__ == "__main__":
    unittest.main()
