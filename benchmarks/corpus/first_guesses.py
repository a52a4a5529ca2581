"""Where the fits start: rough values, set by judgement and by the order of earlier fits.

Starting from the fitted table instead would make each refit depend on the one before, and would
let a cross-validation fold see the kernels that it leaves out.
"""

from launchcfg.sizing.constants import Constants, Typical

CONSTANTS = Constants(
    launch_ns=900,
    dispatch_ns=0.6,
    ramp_ns=0.45,
    wake_ns=1,
    atomic_ns=1.7,
    retry_ns=0.7,
    slot_ns=0.57,
    line_ns=0.4,
    clash_ns=0.2,
    store_line_ns=1,
    load_sector_ns=0.1,
    byte_ns=0.04,
    cached=0.3,
    cache_bytes=250000,
    reuse_bytes=300000,
    refetch_ns=4,
    scratch_ns=4,
    reread_ns=0.1,
    turnover_ns=170,
    dependent_ns=1.5,
    hit_ns=40,
    wait_ns=280,
    miss_ns=330,
    miss_straggle=0.2,
    barrier_ns=5,
    last_round=0.8,
    lockstep=0.15,
    drift=0.3,
    drift_ns=3000,
    thinning=0.04,
    closing=0.6,
    padding=0.7,
    tile_edge=2,
    conflict=4,
    odd_size=0.06,
    caution=0.02,
    idle_caution=0.01,
)
TYPICAL = Typical(
    slots=40,
    growth=2.3,
    waits=0.5,
    words=1.5,
    column_share=0.1,
    step_slots=8,
    entry_slots=10,
    entry_waits=1,
    block_atomics=1.5,
    caution=0.03,
    thinning=0.015,
)
