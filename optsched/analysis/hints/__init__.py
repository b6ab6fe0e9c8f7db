"""`sched_group_barrier`: what a region's groups achieve and cost, and which groups would make its loop faster."""
