"""What this computer can run, and how fast."""
