"""Makes a kernel that fails as small as it can be and still fail."""

from dataclasses import replace

from drafts import parts_of
from runner import Failure, Runner


def shrink(failure: Failure, runner: Runner) -> Failure:
    """Tries the simpler form of each part, the outer ones first, until none is of any use."""
    while True:
        before, index = failure.kernel, 0
        while index < len(parts := parts_of(failure.kernel.launch)):
            simpler = replace(
                failure.kernel, launch=parts[index].replaced_in(failure.kernel.launch)
            )
            if failures := runner.check([simpler], [failure.setup]).failures:
                failure = failures[0]
            else:
                index += 1
        if failure.kernel == before:
            return failure
