"""Compiles a Program to machine code with LLVM, and runs it on a pool of threads."""
