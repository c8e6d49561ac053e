"""What passes through, how runs end, and the formats."""

import json
import os
import shutil
import signal
import subprocess
import unittest
from html.parser import HTMLParser
from pathlib import Path

from harness import CASES, ON_GPU, TOOL, WithFolder, explain, only_on_cpu, place, run_tool


class Runs(WithFolder):
    def test_streams_and_status_pass_through(self) -> None:
        report = explain(CASES, "echo", stdin="in and out\n", TMPDIR=str(self.folder))
        self.assertEqual((report.status, report.output), (7, "in and out\n"))
        self.assertTrue(report.text.startswith("from the program"))
        self.assertEqual((report.data["version"], report.data["exit_status"]), (1, 7))
        [kernel] = report.kernels
        self.assertEqual((kernel["name"], kernel["launches"]), ("Triad", 8))
        self.assertEqual(kernel["location"], place("c[i] = a[i] + 0.5f"))
        self.assertEqual(list(self.folder.iterdir()), [])

    def test_a_killed_program_is_reported(self) -> None:
        report = explain(CASES, "killed")
        self.assertEqual((report.status, report.data["signal"]), (-signal.SIGKILL, signal.SIGKILL))
        self.assertEqual(report.kernels[0]["timed_launches"], 8)

    @only_on_cpu
    def test_a_crash_names_the_kernel_that_did_not_finish(self) -> None:
        report = explain(CASES, "crash_in_kernel")
        self.assertEqual(report.status, -signal.SIGSEGV)
        self.assertEqual(report.kernel_at(place("class Crash"))["unfinished_launches"], 1)
        self.assertIn("last kernel that it launched was Crash", report.text)

    def test_an_interrupt_reaches_the_program_and_the_report_is_still_written(self) -> None:
        for send, number in (os.kill, signal.SIGTERM), (os.killpg, signal.SIGINT):
            with subprocess.Popen(
                [TOOL, "explain", CASES, "wait_for_signal"],
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                text=True,
                start_new_session=True,
                preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
            ) as tool:
                assert tool.stdout
                self.assertEqual(tool.stdout.readline(), "ready\n")
                send(tool.pid, number)
                text = tool.communicate()[1]
            self.assertEqual(tool.returncode, -number)
            self.assertIn(f"was ended by {number.name}", text)
            self.assertIn("8 launches", text)

    def test_the_processes_of_a_run_add_up(self) -> None:
        report = explain("sh", "-c", '"$0" triad && "$0" fork_first', CASES)
        self.assertEqual([kernel["launches"] for kernel in report.kernels], [24])

    def test_a_program_without_cliffless_is_told_from_one_without_kernels(self) -> None:
        report = explain("sh", "-c", "exit 3")
        self.assertEqual(report.status, 3)
        self.assertIn("not built with Cliffless", report.text)
        self.assertIn("launched no kernel", explain(CASES, "nothing").text)

    def test_the_programs_own_profile_still_works(self) -> None:
        report = explain(CASES, "profile")
        self.assertGreater(int(report.output), 0)
        self.assertAlmostEqual(int(report.output), report.kernels[0]["seconds"] * 1e9, delta=1)

    def test_a_warm_cache_gives_the_same_report(self) -> None:
        cold, warm = (explain(CASES, "large_table", CLIFFLESS_CACHE=str(self.folder)) for _ in "12")
        self.assertEqual([r.data["activities"]["compilation"]["count"] for r in (cold, warm)], [2, 0])
        for key in "optimizations", "estimated_bytes_per_launch", "estimated_operations_per_launch":
            self.assertEqual(*({k["location"]: k[key] for k in r.kernels} for r in (cold, warm)))
        self.assertEqual(cold.findings, warm.findings)

    @only_on_cpu
    def test_the_record_of_a_million_launches_is_no_larger(self) -> None:
        script = '"$0" tiny_awaited $1 && cat "$CLIFFLESS_EXPLAIN_FOLDER"/* | wc -c'
        few, many = (explain("sh", "-c", script, CASES, n) for n in (300000, 1000000))
        self.assertEqual(many.kernels[0]["launches"], 1000000)
        self.assertLess(int(many.output), int(few.output) + 50000)
        self.assertLess(int(many.output), 2 << 20)

    def test_a_truncated_record_is_no_crash(self) -> None:
        script = '"$0" triad && truncate -s $1 "$CLIFFLESS_EXPLAIN_FOLDER"/*'
        self.assertIn("no record that", explain("sh", "-c", script, CASES, 100).text)
        self.assertEqual(explain("sh", "-c", script, CASES, 24000).status, 0)


class Options(WithFolder):
    def refused(self, words: str, *arguments: object) -> None:
        run = run_tool(*arguments)
        self.assertEqual((run.returncode, run.stdout), (2, ""))
        self.assertIn(words, run.stderr)

    def test_bad_options_are_refused_before_the_program_runs(self) -> None:
        self.refused("no program")
        self.refused("unknown option", "--htm", "a", "echo")
        self.refused("--json needs a value", "--json")
        self.refused("ir or asm", "--show", "ptx", "echo")
        self.refused("needs --show", "--kernel", "1", "echo")
        self.refused("cannot write", "--html", self.folder / "missing/a.html", "echo")
        self.refused("cannot both", "--html", self.folder / "a", "--json", self.folder / "a", "echo")

    def test_a_forgotten_file_does_not_overwrite_the_program(self) -> None:
        program = shutil.copy(CASES, self.folder)
        self.refused("is a program", "--json", program, "echo")

    def test_options_after_the_program_are_its_own(self) -> None:
        self.assertEqual(run_tool("echo", "--json", "a").stdout, "--json a\n")

    def test_a_missing_program_is_as_in_a_shell(self) -> None:
        run = run_tool(self.folder / "missing")
        self.assertEqual(run.returncode, 127)
        self.assertIn("cannot run", run.stderr)

    def test_a_report_that_cannot_be_written_is_a_failure(self) -> None:
        run = run_tool("--json", "/dev/full", "true")
        self.assertEqual(run.returncode, 1)
        self.assertIn("No space left", run.stderr)


class Page(HTMLParser):
    def __init__(self, markup: str) -> None:
        super().__init__()
        self.tags: list[tuple[str, dict[str, str]]] = []
        self.text = ""
        self.feed(markup)

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self.tags.append((tag, {name: value or "" for name, value in attrs}))

    def handle_data(self, data: str) -> None:
        self.text += data


class Formats(WithFolder):
    def test_the_trace_has_each_launch_in_order(self) -> None:
        trace = json.loads(run_tool("--trace", "-", CASES, "triad").stdout)
        events = [e for e in trace["traceEvents"] if e["name"].startswith("Triad")]
        self.assertEqual([(e["ph"], e["args"]["work_items"]) for e in events], 8 * [("X", 1 << 20)])
        for before, after in zip(events, events[1:]):
            self.assertLessEqual(before["ts"] + before["dur"], after["ts"] + 0.001)

    def test_only_a_trace_times_every_tiny_launch(self) -> None:
        [traced] = explain("--trace", os.devnull, CASES, "tiny_awaited", 5000).kernels
        [sampled] = explain(CASES, "tiny_awaited", 5000).kernels
        self.assertEqual((traced["timed_launches"], sampled["launches"]), (5000, 5000))
        self.assertLess(sampled["timed_launches"], 5000)

    def test_show_prints_the_chosen_kernel(self) -> None:
        which = place("indices[i] = i *")
        listing = run_tool("--show", "ir", "--kernel", which, CASES, "small_table").stdout
        self.assertIn(which, listing.splitlines()[0])
        self.assertIn("@cliffless_run", listing)
        listing = run_tool("--show=asm", CASES, "triad").stdout
        self.assertIn(".entry cliffless_run" if ON_GPU else "cliffless_run:", listing)
        run = run_tool("--show", "ir", "--kernel", "other", CASES, "triad")
        self.assertEqual((run.returncode, run.stdout), (1, ""))
        self.assertIn("no kernel matches", run.stderr)

    def write_page(self) -> Path:
        file = self.folder / "page.html"
        odd = '<b>"&\x1b[2J' + os.fsdecode(b"\xff")
        program = self.folder / odd
        program.symlink_to(CASES)
        report = explain("--html", file, program, "markup", CLIFFLESS_DISABLE="layout")
        self.assertNotIn("\x1b", report.text)
        self.assertTrue(report.data["command"][0].endswith('<b>"&\x1b[2J\ufffd'))
        return file

    def check_page(self, markup: str) -> None:
        page = Page(markup)
        tags = [tag for tag, _ in page.tags]
        self.assertFalse({"script", "img", "link", "iframe"} & set(tags))
        self.assertTrue(all(more.get("href", "#").startswith("#") for _, more in page.tags))
        self.assertEqual((tags.count("svg"), tags.count("circle")), (2, 1))
        self.assertIn("rect", tags)
        for text in "Tag<(char)60>", '<b>"&', "</script><img src=x> &amp; \"é\"", "strided access":
            self.assertIn(text, page.text)

    def test_names_and_source_stay_text(self) -> None:
        self.check_page(self.write_page().read_text(encoding="utf-8"))

    @only_on_cpu
    @unittest.skipUnless(shutil.which("chromium"), "Chromium is not installed")
    def test_a_browser_reads_the_page_as_meant(self) -> None:
        browser = subprocess.run(
            [
                "chromium",
                "--headless",
                "--no-sandbox",
                "--disable-background-networking",
                "--host-resolver-rules=MAP * ~NOTFOUND",
                f"--user-data-dir={self.folder / 'profile'}",
                "--dump-dom",
                self.write_page().as_uri(),
            ],
            capture_output=True,
            encoding="utf-8",
            check=True,
        )
        self.check_page(browser.stdout)


if __name__ == "__main__":
    unittest.main()
