#!/usr/bin/env python3
"""Tests `bench.py --results` on made-up measurements. Nothing is built or timed."""

import contextlib
import datetime
import io
import tempfile
import unittest
from pathlib import Path
from unittest import mock

import bench
from harness import results_page
from harness.programs import BenchmarkError, Peer
from harness.report import Timing

BEFORE = "# Results\n\nIn µs.\n\n<!-- bench: cpu -->"
AFTER = "<!-- end -->\n\n<!-- bench: gpu -->\nKept.\n<!-- end -->\n"

DEVICES = "cpu  Made-up CPU (default)\n     4 threads, 1024 MiB of memory\n"
RESULTS = {
    Peer.CLIFFLESS: {"copy.u8": Timing(2, 30, 2.5, 400)},
    Peer.DPCPP: {"copy.u8": Timing(8, 8, 8, 8)},
}

SECTION = """

Medians of 5 rounds of `benchmarks/bench.py all copy --device cpu --rounds 5` on 2030-01-02.
Machine: Made-up CPU, 4 threads, 1024 MiB of memory.

**Cliffless (ms)**

| row | median | first | mean | worst | DPC++ | speed-up |  |
| --- | --: | --: | --: | --: | --: | --: | --- |
| copy.u8 | 2.00 | 30.0 | 2.50 | 400 | 8.00 | 4.00x | ok |

**Geometric means**

| of | rows | over | speed-up | at least |  |
| --- | --: | --- | --: | --: | --- |
| cliffs | 1 | dpc++ | 4.00x | 2x | ok |

"""


class ResultsPage(unittest.TestCase):
    maxDiff = None

    def setUp(self) -> None:
        self.page = Path(self.enterContext(tempfile.TemporaryDirectory())) / "results.md"
        self.page.write_text(f"{BEFORE}\nStale.\n{AFTER}", encoding="utf-8")
        self.enterContext(mock.patch.object(results_page, "PAGE", self.page))
        self.enterContext(mock.patch("bench.execute", return_value=DEVICES))
        self.measure = self.enterContext(mock.patch("bench.measure", return_value=RESULTS))
        clock = self.enterContext(mock.patch("bench.datetime"))
        clock.date.today.return_value = datetime.date(2030, 1, 2)

    def run_bench(self, *options: str) -> str:
        arguments = ["bench.py", "run", "copy", "--rounds=5", "--build-dir=private", *options]
        with mock.patch("sys.argv", arguments), contextlib.redirect_stdout(io.StringIO()) as output:
            bench.main()
        return output.getvalue()

    def test_only_the_named_section_is_replaced_however_often(self) -> None:
        for _ in range(2):
            self.run_bench("--results", "cpu")
            self.assertEqual(self.page.read_text(encoding="utf-8"), BEFORE + SECTION + AFTER)

    def test_without_the_option_the_tables_are_only_printed(self) -> None:
        self.assertIn("\ncopy.u8    2.00   30.0  2.50    400   8.00     4.00x  ok\n", self.run_bench())
        self.assertIn("Stale.", self.page.read_text(encoding="utf-8"))

    def test_a_missing_unended_or_repeated_section_is_refused_before_any_measurement(self) -> None:
        opening = "<!-- bench: cpu -->\n"
        for text in "", opening, opening + AFTER.removeprefix("<!-- end -->"), 2 * (opening + AFTER):
            with self.subTest(text):
                self.page.write_text(text)
                with self.assertRaisesRegex(BenchmarkError, "exactly one line <!-- bench: cpu -->"):
                    self.run_bench("--results", "cpu")
                self.assertEqual(self.page.read_text(), text)
        self.measure.assert_not_called()


if __name__ == "__main__":
    unittest.main()
