"""Reports, all made from one result object."""
