"""Holds later versions to what the first release printed, and to the names that it gave."""
