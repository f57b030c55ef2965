"""Boosted-cascade object detection."""
