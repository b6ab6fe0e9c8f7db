"""`reduce`: a small region on which a strategy still loses."""
