"""Stored results, and what is made of them: incidents, waivers, charts, samples and breakdowns."""
