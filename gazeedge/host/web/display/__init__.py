"""The full-screen pages: the gaze view, the practice that leads into it, and the validation.

A page first has its window accepted (`window`), so that a fraction of the page is the same fraction of the tracked
screen. It then follows a stream. While that stream is open the desktop teaches nothing (`covering`), because a page
that draws gaze would teach the tracker its own output. The page closes the stream when its window changes.
"""
