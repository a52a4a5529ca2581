"""Signs in a kernel's code that it does not suit the launch that was asked for."""

from launchcfg.traits.description import Traits


def warnings_for(traits: Traits | None, dimensions: int, block_is_given: bool) -> list[str]:
    """One sentence for each likely mistake in launching the kernel over `dimensions` axes.

    `block_is_given` says that the caller or the kernel's required size settles the block.
    Each warning rests on something that the code never reads. What it does read proves little:
    a 1-D kernel that asks for its rank in the grid reads all three axes.
    """
    if traits is None or traits.calls_out:
        return []
    found = []
    if traits.thread_axes and traits.block_axes and not (traits.reads_block_size or block_is_given):
        found.append(
            "the kernel reads its thread and block indices but never its block size, so it is "
            "probably written for one size: pass that size as threads"
        )
    if traits.block_axes and not traits.thread_axes and not block_is_given:
        found.append(
            "the kernel reads its block index but no thread index, so it is probably written for "
            "blocks of one thread or one wave: pass that size as threads"
        )
    read = traits.thread_axes + traits.block_axes
    unread = [axis for axis in "xyz"[:dimensions] if axis not in read]
    if read and unread and dimensions > 1:
        found.append(
            f"n has {dimensions} dimensions, but the kernel never reads a thread or block index "
            f"along {' or '.join(unread)}, so threads there would repeat the same work: give n "
            "only the axes that the kernel reads"
        )
    return found
