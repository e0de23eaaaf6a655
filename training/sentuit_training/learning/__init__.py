"""The networks, the training loop and calibration."""
