"""Losses, augmentation, the training loop and export."""
