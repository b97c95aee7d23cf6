"""Running a study unattended, within what the participant agreed to.

A study file (`file`) says who agreed to what, and when to record. `scheduler` keeps a running companion to it, and
`days` writes in the time during which none ran, so that every minute is data or a gap with a reason. `notice` tells
the participant all of this on one page.

Whatever is made of a participant's data is listed in their `participant_index`. That list is how `removal` reaches
every file, or names those that it cannot reach. `controls` gives the matching orders to the `devices`.

`monitoring` tells the lab how the study is going, and `collection` brings it the recordings.

Constants that cite no source are guesses.
"""
