"""The participant's PC: the companion, and what other programs use to reach it.

`companion` is the live process. It takes evidence from `desktop`, stores gaze in a `recording`, and serves it through
`web` and `interfaces`. `validation` measures it on known targets. The modules here are what both sides share:
`presence` finds the running companion, `client` talks to it, and `state` has the records that it answers with.

In all of these packages, timeouts and other constants that cite no source are guesses.
"""
