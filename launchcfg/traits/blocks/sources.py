"""What an expression can depend on, as the bits of an integer."""

THREAD = (1 << 0, 1 << 1, 1 << 2)
RANK = 1 << 3
"""The thread's place in the whole block, `(z * size_y + y) * size_x + x`."""
BLOCK = (1 << 4, 1 << 5, 1 << 6)
SIZE = (1 << 7, 1 << 8, 1 << 9)
"""The block's size, other than as a factor of the block's index or of the grid's size."""
GRID = (1 << 10, 1 << 11, 1 << 12)
SCALED = (1 << 13, 1 << 14, 1 << 15)
"""The block's index times its size, along one axis."""
ARGUMENT = 1 << 16
LOADED = 1 << 17
GATHERED = 1 << 18
"""Loaded, and not the same for every thread."""
INEXACT = 1 << 19
"""Computed by an operation that is not followed, such as any on floats."""
SHUFFLED = 1 << 20
FROM_SHARED = 1 << 21
WITHIN_WAVE = 1 << 22
"""The thread's index split into a wave and a lane."""
CLAMPED = 1 << 23
"""A choice between the global index and something else, as in `min(i, n - 1)`."""
TICKET = 1 << 24
"""The result of an atomic addition, with which threads can draw their work or a slot."""
SHARED_WINDOW = 1 << 25
"""The high word of a generic pointer into shared memory."""
DATA = (1 << 26, 1 << 27, 1 << 28)
"""Loaded from an address that depends on the thread's index along one axis."""
BLOCK_DATA = 1 << 29
"""Loaded from an address that depends on the block's index along x, and not on its size."""
FIRST_CARRIED = 1 << 30
"""From here up, each bit stands for one value that a loop carries round."""

ANY_THREAD = sum(THREAD) | RANK
ANY_BLOCK = sum(BLOCK)
ANY_SIZE = sum(SIZE)
ANY_GRID = sum(GRID)
ANY_SCALED = sum(SCALED)
ANY_DATA = sum(DATA)
ANY_CARRIED = -FIRST_CARRIED
NOT_KNOWN = ANY_BLOCK | ANY_GRID | ARGUMENT | LOADED | INEXACT
"""Without any of these, a value follows from the block's shape and the thread's index."""

TOTAL = 3
"""Beside axes 0 to 2, the number that stands for the block as a whole."""
INDICES = (*THREAD, RANK)
