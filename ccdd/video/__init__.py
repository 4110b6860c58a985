"""Bytes to timed pictures: opening, timeline, keyframe planner, rewind."""
