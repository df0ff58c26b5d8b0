"""Attacks on a simulated fleet's messages, to measure how much of people's places they give away."""
