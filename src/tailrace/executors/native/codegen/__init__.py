"""Writes a plan out as LLVM IR: explicit vector code that needs almost no optimising."""
