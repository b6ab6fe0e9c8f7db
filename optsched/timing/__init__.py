"""When an instruction may issue: in an order, in a wave, and what each stall is owed to."""
