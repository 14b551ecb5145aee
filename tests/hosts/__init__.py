"""Hosts that run translated modules on real drivers."""
