"""Searching for better settings, and promoting or rolling back the winners.

The tuned settings in force are the champion, and a candidate to replace them is the challenger. Fine-tuning a
language model belongs in `training`.
"""
