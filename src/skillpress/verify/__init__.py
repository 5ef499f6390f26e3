"""`skillpress verify`: proof that a bundle works, by contract and in the real hosts."""
