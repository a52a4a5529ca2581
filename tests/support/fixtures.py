"""The committed binaries, which tests/fixtures/build.sh makes."""

from tests.support.oracles import ROOT

FIXTURES = ROOT / "tests" / "fixtures"
EXAMPLES = ROOT / "examples"


def all_fixtures():
    return sorted(
        path for vendor in ("amd", "nvidia", "intel") for path in FIXTURES.glob(f"{vendor}/*")
    )
