"""Training and evaluation of eegscreen bundles."""
