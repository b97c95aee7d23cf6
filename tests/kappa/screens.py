"""Drawn screens of 1920 × 1080 pixels."""

import cv2
import numpy as np

FONT = cv2.FONT_HERSHEY_SIMPLEX
LIGHT, DARK = (255, 20), (30, 190)  # paper and ink


def sentence(rng, width_px, scale, thickness):
    text = ""
    while True:
        word = "".join(rng.choice(list("eeettaaooiinnsshrdlcumwfgypb"), rng.integers(2, 10)))
        if cv2.getTextSize(text + word, FONT, scale, thickness)[0][0] > width_px:
            return text.strip(), cv2.getTextSize(text.strip(), FONT, scale, thickness)[0][0]
        text += word + " "


def page(seed=0, theme=LIGHT, columns=1, lines=12, pitch_px=56, scale=0.9, code=False, mirrored=False, scroll_px=0):
    """The picture, and each line's first x, last x and y, in the order of reading."""
    rng, image, spans = np.random.default_rng(seed), np.full((1080, 1920, 3), theme[0], np.uint8), []
    width_px, thickness = 1400 // columns, max(1, round(2 * scale))
    for column in range(columns):
        for row in range(lines):
            indent_px = 50 * int(rng.integers(4)) if code else 0
            most_px = int(rng.integers(250, 900)) if code else width_px - 100
            text, text_px = sentence(rng, most_px // 2 if row % 7 == 6 and not code else most_px, scale, thickness)
            x, y = 300 + column * width_px + indent_px, 180 + row * pitch_px - scroll_px
            cv2.putText(image, text, (x, y), FONT, scale, (theme[1],) * 3, thickness, cv2.LINE_AA)
            spans.append((x, x + text_px, y - 8 * scale))
    if mirrored:
        return image[:, ::-1].copy(), [(1920 - first, 1920 - last, y) for first, last, y in spans]
    return image, spans


def face(centre=(960, 500), size=1.0):
    """The picture, and the places of its eyes and its mouth."""
    image = np.full((1080, 1920, 3), 128, np.uint8)

    def oval(x, y, half_width, half_height, colour):
        at = round(centre[0] + size * x), round(centre[1] + size * y)
        cv2.ellipse(image, at, (round(size * half_width), round(size * half_height)), 0, 0, 360, colour, -1)
        return at

    oval(0, 0, 150, 210, (140, 165, 205))
    for x in (-55, 55):
        oval(x, -40, 32, 18, (255, 255, 255))
    eyes = [oval(x, -40, 13, 13, (20, 20, 20)) for x in (-55, 55)]
    return image, eyes, oval(0, 70, 50, 12, (120, 130, 180))


def dot(at):
    return cv2.circle(np.full((1080, 1920, 3), 110, np.uint8), np.rint(at).astype(int).tolist(), 22, (40, 220, 250), -1)


def film(frame, subtitle=None):
    """A slow pan over blobs of colour."""
    world = cv2.resize(np.random.default_rng(0).integers(40, 200, (12, 60, 3), np.uint8), (5400, 1080))
    image = world[:, 12 * frame % 3000 :][:, :1920].copy()
    if subtitle:
        cv2.putText(image, subtitle, (560, 980), FONT, 1.5, (0, 0, 0), 9, cv2.LINE_AA)
        cv2.putText(image, subtitle, (560, 980), FONT, 1.5, (255, 255, 255), 3, cv2.LINE_AA)
    return image
