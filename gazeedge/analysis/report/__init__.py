"""Data-quality reports: one self-contained HTML file for a recording, or for a folder of them."""
