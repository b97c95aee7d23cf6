"""Areas of interest: how long, how soon and how often each was looked at.

An area is a polygon from the user's table (`areas`), or the visible part of a program's windows (`programs`). Either
gives a look's depth: how many pixels it lies inside the edge. Comparing depth with the look's 95% radius tells whether
it was surely, probably or possibly inside, from which `dwell` makes each figure and its range. `table` writes them.
"""
