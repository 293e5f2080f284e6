"""The main module of the processes that multiprocessing starts afresh for a program."""

from tailrace.runner.program import run_in_child

if __name__ == "__mp_main__":
    run_in_child(globals())
