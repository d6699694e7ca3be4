"""Cross-validation by person, and what is needed to read it honestly."""
