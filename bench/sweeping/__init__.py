"""The parts of bench/sweep.py."""
