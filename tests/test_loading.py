"""Loading cached kernels without the compiler."""

from gazeedge.startup.loading import unchanged_mappings


def mapping(page, permissions, file, anonymous_kb=0, swap_kb=0):
    return (
        f"{page:x}000-{page + 1:x}000 {permissions} 00000000 fe:01 77    /lib/{file}\n"
        f"Rss:   4 kB\nAnonymous:   {anonymous_kb} kB\nSwap:   {swap_kb} kB\nSwapPss:   0 kB\nVmFlags: rd mr\n"
    )


def test_only_pages_that_can_be_read_back_from_the_file_are_released():
    smaps = (
        mapping(10, "r-xp", "libllvmlite.so")
        + mapping(11, "r--p", "libllvmlite.so")
        + mapping(12, "r--p", "libllvmlite.so", anonymous_kb=4)
        + mapping(13, "r--p", "libllvmlite.so", swap_kb=4)
        + mapping(14, "rw-p", "libllvmlite.so")
        + mapping(15, "r-xp", "libc.so")
    )
    assert list(unchanged_mappings(smaps, "libllvmlite")) == [(0xA000, 0xB000), (0xB000, 0xC000)]
