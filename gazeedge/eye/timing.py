"""How long a blink lasts, and how long a click trails the look at its place."""

import math

# A guess. The tracker waits this long for lost eyes, and then takes them to have looked away or left. It is less than
# `records.MAX_BLINK_S`, which only labels a loss.
LONGEST_BLINK_S = 0.5
LEFT_THE_CHAIR_S = 2.0  # a guess; after so long, the eyes that come back may be someone else's
# A guess, within the 0.2–0.5 s before the press at which gaze is nearest to a click.
CLICK_LAG_S, CLICK_LAG_SD_S = 0.28, 0.17


def click_look_probability(click_s: float, start_s: float, end_s: float) -> float:
    """The probability that the look at a click's place fell between `start_s` and `end_s`."""
    look_s, scale_s = click_s - CLICK_LAG_S, CLICK_LAG_SD_S * math.sqrt(2)
    return (math.erf((end_s - look_s) / scale_s) - math.erf((start_s - look_s) / scale_s)) / 2
