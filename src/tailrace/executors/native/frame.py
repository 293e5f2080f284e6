"""The table of 8-byte words through which Python and compiled code talk."""

# The fixed words. The symbolic sizes follow them, and then the buffers' addresses.
FAILED = 0  # Set when a check does not hold.
NON_FINITE = 1  # Set when NaN or infinity is stored as state.
POOL = 2
DISPATCH = 3  # The pool's function that runs a phase on several threads.
ARRAY_TYPE = 4  # The address of numpy.ndarray.
# The addresses of words that Ctrl-C sets: for before any state has been stored, and for after.
ALARM, LATE_ALARM = 5, 6
SIZES = 7

# What a step returns.
DONE, CHECK_FAILED, DONE_BUT_NON_FINITE, UNFIT_FEED, INTERRUPTED, WORKERS_GONE = range(6)

# The pool is a table too: a header and then a mailbox for each worker, each on its own lines.
MAILBOX_WORDS = 16
WORKERS, ACQUIRE, RELEASE, YIELD = range(4)  # The header. The last three are C functions.
FORKED = 4  # Set in a child until it has workers of its own.
BUSY = 8  # On a line that the workers never read.
STATE, PHASE, FRAME, LOCK = range(4)  # A mailbox. Its worker sleeps on the lock.
IDLE, POSTED, TAKEN, ASLEEP = range(4)  # A mailbox's states.
