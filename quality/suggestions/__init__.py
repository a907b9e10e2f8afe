"""Suggested rules, and the two things that they come from: profiles and a job's SQL."""
