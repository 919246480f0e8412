"""Whole conversations between a model and scripted or simulated users."""
