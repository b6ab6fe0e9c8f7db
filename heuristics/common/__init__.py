"""What LLVM's list schedulers share."""
