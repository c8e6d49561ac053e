"""Each finding, with a program that has the fault and one that has not."""

import unittest

from harness import CASES, CLIFFS, MOCK_CUDA, ON_GPU, Report, WithFolder
from harness import explain, only_on_cpu, only_on_gpu, place


class Findings(WithFolder):
    def check(self, case: str, kind: str, mark: str, **environment: str) -> Report:
        report = explain(CASES, case, **environment)
        self.assertEqual(report.status, 0, report.text)
        self.assertIn((kind, place(mark)), report.findings, report.text)
        self.assertIn(place(mark) + ":", report.text)
        self.assertIn("Fix:", report.text)
        return report

    def check_clean(self, case: str, **environment: str) -> Report:
        report = explain(CASES, case, **environment)
        self.assertEqual((report.status, report.findings), (0, []), report.text)
        # On a busy machine any kernel may fall short.
        if not any(kernel["shortfall"] for kernel in report.kernels):
            self.assertTrue(report.text.endswith("Nothing to fix."), report.text)
        return report

    def test_bytes_count_once_however_often_they_are_used(self) -> None:
        for case, expected in [
            ("triad", 12 << 20),
            ("stencil", 8 << 20),
            ("tiled_product", 12 << 16),
            ("grid_stride", 8 << 20),
        ]:
            with self.subTest(case):
                [kernel] = self.check_clean(case).kernels
                self.assertAlmostEqual(kernel["estimated_bytes_per_launch"] / expected, 1, delta=0.05)

    def test_a_chain_is_fused_or_the_report_says_what_stopped_it(self) -> None:
        first, second, shifted = (place(f"@{name}_link") for name in ("first", "second", "shifted"))
        report = explain(CASES, "chain", CLIFFLESS_PASSES="eager")
        self.assertTrue(report.done(f"the kernels at {first}, {second} run as one"), report.text)
        self.assertIn(f"Apart: it is not fused with the kernel at {second}, as they use", report.text)
        reasons = {kernel["location"]: kernel["not_fused"] for kernel in report.kernels}
        self.assertIn("shifted indices", reasons[shifted])
        self.assertFalse(explain(CASES, "chain", CLIFFLESS_DISABLE="fuse").done("the kernels at"))

    def test_a_wait_keeps_two_kernels_apart(self) -> None:
        report = explain(CASES, "awaited_chain")
        self.assertIn(f"at {place('@awaited_link')}, as the host waits in between", report.text)

    def test_one_field_of_a_struct_is_strided(self) -> None:
        report = self.check("one_field", "strided", "@one_field", CLIFFLESS_DISABLE="layout")
        self.assertIn("4 of every 32 bytes", report.text)
        self.check_clean("all_fields", CLIFFLESS_DISABLE="layout")

    def test_work_items_that_lie_far_apart_are_strided(self) -> None:
        report = self.check("far_apart", "strided", "@far_apart", CLIFFLESS_DISABLE="shape")
        self.assertIn("4,096 bytes apart", report.text)
        self.assertTrue(self.check_clean("far_apart").done("walked as 2 dimensions"))

    def test_a_transposition_needs_tiles_and_no_other_order(self) -> None:
        report = self.check("transpose", "strided", "@transpose", CLIFFLESS_DISABLE="tile")
        self.assertIn("tiles in local memory", " ".join(report.text.split()))
        tiled = self.check_clean("transpose", CLIFFLESS_PASSES="eager")
        self.assertTrue(tiled.done("is staged" if ON_GPU else "transposed in registers"), tiled.text)

    def test_a_kernel_far_from_both_limits_gets_the_distance_and_a_cause(self) -> None:
        report = explain(CASES, "divisions")
        [kernel] = report.kernels
        self.assertEqual(kernel["shortfall"]["location"], place("@divisions"), report.text)
        self.assertRegex(kernel["shortfall"]["message"], "of the bandwidth and .* into divisions")
        self.assertNotIn("Nothing to fix", report.text)

    def test_a_transposed_order_is_named_unless_the_optimizer_swapped_it(self) -> None:
        self.check("columns_first", "transposed", "@columns_first", CLIFFLESS_DISABLE="shape")
        self.assertTrue(self.check_clean("columns_first").done("earlier index"))

    @only_on_cpu
    def test_an_index_that_may_wrap_is_named_unless_the_optimizer_proved_it(self) -> None:
        self.check(
            "unsigned_index", "unproven-index", "@unsigned_index", CLIFFLESS_DISABLE="narrow,split"
        )
        self.check_clean("unsigned_index")

    def test_only_a_large_table_makes_a_gather(self) -> None:
        report = self.check("large_table", "gather", "@gather")
        self.assertIn("called from " + place("@gather_caller"), report.text)
        self.check_clean("small_table")
        self.check_clean("loaded_offset")

    def test_doubles_are_a_fault_only_between_floats(self) -> None:
        self.check("double_constants", "double", "@doubles")
        for case in "float_constants", "double_data", "wide_sum", "float_power":
            self.check_clean(case)

    def test_atomics_contend_only_if_many_meet(self) -> None:
        self.check("one_counter", "atomic-contention", "@one_counter")
        self.check_clean("own_counters")
        self.check_clean("counter_of_groups")

    @only_on_cpu
    def test_a_loop_around_an_atomic_stays_scalar(self) -> None:
        self.assertIn("may wait", self.check("spin", "scalar", "@spin").text)

    def test_a_long_single_task_has_too_few_work_items(self) -> None:
        self.check("one_task", "few-work-items", "@one_task")

    def test_many_live_values_spill(self) -> None:
        self.check("many_values", "spills", "@spills")
        self.check_clean("few_values")

    def test_tiny_launches_are_a_fault_only_if_awaited(self) -> None:
        self.check("tiny_awaited", "tiny-launches", "@tiny")
        self.check_clean("tiny_queued")

    def test_a_buffer_that_is_made_in_the_loop_is_copied_at_each_step(self) -> None:
        report = self.check("buffer_each_step", "buffer-copies", "@buffer")
        self.assertEqual(report.data["activities"]["buffer_to_host"]["bytes"], 8 * (4 << 20))
        self.check_clean("buffer_once")

    def test_each_host_accessor_that_moves_its_buffer_is_named_with_its_cost(self) -> None:
        gpu = {}
        if not ON_GPU:
            self.assertNotIn("host-accessor", dict(explain(CASES, "probe_by_accessor").findings))
            (self.folder / "libcuda.so.1").symlink_to(MOCK_CUDA)
            gpu = {"CLIFFLESS_DEVICE": "cuda", "LD_LIBRARY_PATH": str(self.folder)}
        report = self.check("probe_by_accessor", "host-accessor", "@reader", **gpu)
        self.assertIn(("host-accessor", place("@writer")), report.findings, report.text)
        self.assertNotIn("buffer-copies", dict(report.findings), report.text)
        for way in "to the host", "to the host and back":
            self.assertRegex(report.text, rf"moved 4.19 MB {way}, which took [0-9.]+ .s each time")
        self.assertNotIn("host-accessor", dict(explain(CASES, "probe_by_copy", **gpu).findings))

    def test_copies_are_a_fault_only_if_they_repeat(self) -> None:
        self.check("same_copies", "repeated-copies", "@copies")
        report = self.check_clean("new_copies")
        self.assertEqual(report.data["activities"]["copy_to_device"]["count"], 8)

    @only_on_gpu
    def test_shared_memory_that_the_host_sweeps_goes_back_and_forth(self) -> None:
        self.check("shared_swept", "shared-ping-pong", "@host")
        self.check_clean("shared_untouched")

    @only_on_gpu
    def test_host_memory_is_across_the_bus(self) -> None:
        self.check("host_memory", "host-memory", "@host")

    @only_on_cpu
    def test_all_memory_is_alike_to_a_cpu(self) -> None:
        self.check_clean("shared_swept")
        self.check_clean("host_memory")


class Cliffs(unittest.TestCase):
    """With its pass off, each cliff is named. With it on, the report says what was done."""

    def compare(
        self, program: str, arguments: list[int], disabled: str, kind: str, text: str
    ) -> tuple[Report, tuple[str, str]]:
        """Returns the report with the pass on, and the finding that there was with it off."""
        location = place(text, f"benchmarks/cliffs/{program}.cpp")
        slow = explain(CLIFFS / program, *arguments, CLIFFLESS_DISABLE=disabled)
        self.assertIn((kind, location), slow.findings, slow.text)
        self.assertIn("CLIFFLESS_DISABLE", slow.text)
        return explain(CLIFFS / program, *arguments), (kind, location)

    def test_clamped_borders(self) -> None:
        fast, (_, location) = self.compare("slope", [512], "split", "clamp", "int column")
        self.assertEqual(fast.findings, [], fast.text)
        self.assertIn(location, fast.done("skip this clamp")[0]["locations"])

    @only_on_cpu
    def test_math_by_the_vector(self) -> None:
        slow = explain(CLIFFS / "slope", 512, CLIFFLESS_DISABLE="math")
        self.assertEqual([kind for kind, _ in slow.findings], 2 * ["scalar-math"], slow.text)
        self.assertIn("sycl::atan(rise)", slow.text)

    def test_narrow_elements(self) -> None:
        kind, text = ("narrow", "target[row") if ON_GPU else ("scalar", "[=](sycl::id<2> at)")
        fast, _ = self.compare("copy", [4096], "widen", kind, text)
        self.assertEqual(fast.findings, [], fast.text)
        self.assertTrue(fast.done("work-items run as one"))

    def test_one_flag_of_a_struct(self) -> None:
        # A conversion must pay for itself, which takes more on a GPU.
        arguments = [1 << 26 if ON_GPU else 1 << 21, 0]
        fast, fault = self.compare("cells", arguments, "layout", "strided", "sum +=")
        self.assertNotIn(fault, fast.findings, fast.text)
        self.assertTrue(fast.done("columns"), fast.text)
        self.assertGreater(fast.data["activities"]["layout_conversion"]["count"], 0)

    def test_one_coordinate_of_a_vector(self) -> None:
        arguments = [1 << 25 if ON_GPU else 1 << 21]
        fast, fault = self.compare("vectors", arguments, "layout", "strided", "+= 0.25f; });")
        self.assertNotIn(fault, fast.findings, fast.text)
        self.assertTrue(fast.done("columns"), fast.text)

    @only_on_gpu
    def test_shared_memory(self) -> None:
        slow = explain(CLIFFS / "fdtd", 65, CLIFFLESS_SHARED="host")
        self.assertIn("shared-on-host", dict(slow.findings), slow.text)
        self.assertIn("CLIFFLESS_SHARED=host", slow.text)
        fast = explain(CLIFFS / "fdtd", 65)
        self.assertNotIn("shared-on-host", dict(fast.findings), fast.text)
        self.assertTrue(fast.done("device's own memory"), fast.text)


if __name__ == "__main__":
    unittest.main()
