"""Decides how a Program will run: its kernels, their memory layouts, threads and tiles.

The passes, in order: translation, layout, schedule (with ordering, fusion and tiling), memory.
A plan is right for any values of the symbolic sizes, and fast for those that it was made for.
"""
