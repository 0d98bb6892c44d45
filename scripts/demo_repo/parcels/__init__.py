"""Prices for sending parcels, in cents."""
