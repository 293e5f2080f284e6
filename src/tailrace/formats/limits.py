"""How far a small file may make its reader go. docs/files.md states these."""

# A compressed file may unpack to this many times its size, or to a size below if that is more.
MOST_GROWTH = 100
LARGEST_ARRAY = 2**32  # One-hot rows, as users save them, shrink several hundred times.
LARGEST_TEXT = 2**26  # A record, a line, or a text that is read whole.
# Values that a graph's constants leave out and that take memory all the same.
MOST_FILLED = 2**26
MOST_FEATURES = 2**20  # Of a row of text.
LARGEST_MESSAGE = 2**31  # Protocol buffers allow no more.
DEEPEST_NESTING = 50  # Of loops and branches in a saved graph.


def most_unpacked(packed_size: int, largest: int) -> int:
    return max(largest, MOST_GROWTH * packed_size)


def past_limit(what: str, limit: int) -> str:
    return f"{what} unpacks to over {limit:,} bytes, the limit for so small a file: unpack it first"
