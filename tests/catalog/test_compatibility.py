from dataclasses import replace

import pytest

from launchcfg.catalog.compatibility import fit
from launchcfg.catalog.finding import find_device


def rank(build, device):
    target, *features = build.split(":")
    return fit(target, tuple(features), find_device(device))


@pytest.mark.parametrize(
    ("device", "best_first", "refused"),
    [
        ("h100", "sm_90a sm_90", "sm_89 sm_80 sm_100 gfx90a xe-hpc sm_9 sm_"),
        ("sm_89", "sm_89 sm_86 sm_80", "sm_87 sm_75 sm_90"),
        ("sm_86", "sm_86 sm_80", "sm_89"),
        ("sm_87", "sm_87 sm_86 sm_80", "sm_89"),
        ("sm_75", "sm_75 sm_70", "sm_72"),
        ("sm_100", "sm_100a sm_100f sm_100", "sm_103 sm_103f sm_90 sm_101"),
        ("sm_103", "sm_103a sm_103f sm_103 sm_100f sm_100", "sm_100a sm_101 sm_110 sm_120"),
        ("sm_110", "sm_110 sm_101", "sm_100 sm_100f"),
        ("sm_101", "sm_101 sm_110", "sm_100f"),
        ("sm_121", "sm_121 sm_120f sm_120", "sm_120a"),
        ("MI250X", "gfx90a gfx90a:xnack- gfx90a:xnack+", "gfx908 gfx9-generic gfx942 sm_90"),
        ("gfx90a:xnack-", "gfx90a:xnack- gfx90a", "gfx90a:xnack+"),
        ("gfx90a:xnack+", "gfx90a:xnack+ gfx90a gfx90a:sramecc+", "gfx90a:xnack-"),
        ("gfx906:sramecc-", "gfx906 gfx9-generic", "gfx906:sramecc+:xnack- gfx900"),
        ("gfx942:xnack-", "gfx942:sramecc- gfx9-4-generic:xnack-", "gfx950 gfx9-generic"),
        ("gfx1031", "gfx1031 gfx10-3-generic", "gfx1030 gfx10-1-generic"),
        ("gfx1151", "gfx1151 gfx11-generic", "gfx1100 gfx12-generic"),
        ("gfx1250", "gfx1250", "gfx12-generic"),
        ("Arc A380", "xe-hpg", "xe-lpg xe-hpc gen9 sm_90 gfx900"),
        ("Arc A380", "dg2", "mtl"),
        ("Arc 140V", "xe2-lpg xe2-hpg", "xe3-lpg"),
        ("Arc B580", "xe2-hpg", "xe2-lpg"),
    ],
)
def test_order_of_preference(device, best_first, refused):
    ranks = [rank(build, device) for build in best_first.split()]
    assert None not in ranks
    assert ranks == sorted(set(ranks), reverse=True)
    assert [build for build in refused.split() if rank(build, device) is not None] == []


def test_a_kernel_with_no_target_runs_anywhere_and_no_other_on_an_unmodelled_device():
    unmodelled = replace(find_device("h100"), vendor="other", target=None)
    assert fit(None, (), unmodelled) is not None
    assert fit(None, (), find_device("MI300X")) is not None
    assert fit("sm_90", (), unmodelled) is None
