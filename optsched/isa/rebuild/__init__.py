"""Rewrites data/mir.txt and data/assembly.txt from LLVM's own tables: `python -m optsched.isa.rebuild`.

It needs clang-22, llvm-22-dev and the `triton` extra. Nothing else imports it.
"""
