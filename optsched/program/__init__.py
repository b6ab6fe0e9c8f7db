"""From decoded instructions to regions.

`loops`, `dependences` and `waits` serve MIR and assembly alike. `mir` and `assembly` hold what only one of them has.
"""
