"""A run: judging a guard, the documents and journal that hold the result, and comparing them."""
