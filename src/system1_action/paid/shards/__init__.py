"""A run divided among processes: the claim before, each one's share, and the merge after."""
