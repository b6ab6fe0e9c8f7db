"""A simulator of one compute unit: waves on four SIMDs, which share one LDS and one path to memory.

`program` is the code, `setup` the machine and its waves, `engine` the compiled loop, and `simulator` the way in.
docs/final.md describes the model.
"""
