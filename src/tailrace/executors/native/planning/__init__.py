"""Decides how a Program will run: its kernels, their memory layouts, threads and tiles.

The passes, in order: translation, layout, invariants, schedule, memory. The schedule tries each of
the splits, with its partial sums, ordering, fusion and tiling.

A plan is right for any values of the symbolic sizes, and fast for those that it was made for.
"""
