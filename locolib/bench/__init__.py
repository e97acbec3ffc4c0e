"""Timing every feature beside its baseline, on generated motion."""
