"""Hosts that run translated modules on real drivers. They need numpy and a driver binding, and nothing of llspv."""
