"""A private X server, and a picture on it."""

import subprocess
from contextlib import closing, contextmanager

import cv2
import Xlib.display
import Xlib.X

STRIP_ROWS = 16  # a request holds 256 kB at most


@contextmanager
def x_server(width, height, *options):
    """Gives the display's name."""
    command = ["Xvfb", "-displayfd", "1", "-screen", "0", f"{width}x{height}x24", "-nolisten", "tcp", "-noreset"]
    with subprocess.Popen([*command, *options], stdout=subprocess.PIPE, text=True) as server:
        try:
            yield f":{int(server.stdout.readline())}"
        finally:
            server.terminate()


def windows(display_name):
    with closing(Xlib.display.Display(display_name)) as display:
        return display.screen().root.query_tree().children


def show(display_name, image_bgr):
    display = Xlib.display.Display(display_name)
    root, pixels = display.screen().root, cv2.cvtColor(image_bgr, cv2.COLOR_BGR2BGRA)
    pen = root.create_gc()
    for top in range(0, len(pixels), STRIP_ROWS):
        strip = pixels[top : top + STRIP_ROWS]
        root.put_image(pen, 0, top, strip.shape[1], len(strip), Xlib.X.ZPixmap, 24, 0, strip.tobytes())
    display.sync()
    display.close()
