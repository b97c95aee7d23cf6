"""Recordings as CSV and BIDS, streamed so that a month needs no more memory than an hour."""
