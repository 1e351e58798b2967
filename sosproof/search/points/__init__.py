"""Points of a semialgebraic set: descent in floats, exact points nearby, and counterexamples."""
