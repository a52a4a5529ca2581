"""Compiling where a test wants only the binary."""

from launchcfg.compilers.compiling import compile_with_notes


def compile_source(source, device):
    return compile_with_notes(source, device).binary
