"""`system1 init`: finding the guard of a repository, and writing the files that gate it."""
