"""Checks that name the mistake: `observe` calls an answer, and `judge` reads what it did."""
