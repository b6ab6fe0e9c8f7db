"""From decoded instructions to regions: blocks, loops, liveness and dependences."""
