"""Depth frames of people in rooms, put together from people without rooms and rooms without people."""
