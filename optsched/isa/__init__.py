"""What each instruction reads, writes and waits for, whatever it costs."""
