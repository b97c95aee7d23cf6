"""The full-screen pages that `gazeedge show` and `gazeedge validate` open. Nothing else opens them."""
