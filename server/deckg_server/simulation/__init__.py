"""A fleet of simulated devices that run the SDK's own code."""
