"""A report in a browser, worked as a person would."""

import base64
import json

import cv2
import numpy as np

from tests.browser import SHOWN_NUMBER, wait_for
from tests.conftest import need_module


class Page:
    def __init__(self, browser, path, plays=True):
        self.browser, self.run = browser, browser.execute_script
        browser.get(path.as_uri())
        self.wait("picture.dataset.frame" if plays else "document.body.dataset.ready")

    def wait(self, expression):
        return wait_for(self.browser, expression)

    def wait_for_frame(self, frame):
        self.wait(
            f"picture.dataset.frame === '{frame}' && player.frame == {frame} && !player.playing && !video.seeking"
        )

    def wait_for_refusal(self, words):
        self.wait(f"!$('#choose').hidden && $('#why').textContent.includes({json.dumps(words)})")

    def go_to(self, frame):
        self.run(f"pause(); seek({frame})")
        self.wait_for_frame(frame)

    def find(self, selector, number=0):
        return self.browser.find_elements("css selector", selector)[number]

    def texts(self, selector):
        return self.run("return [...document.querySelectorAll(arguments[0])].map((each) => each.textContent)", selector)

    def click(self, selector, number=0):
        self.find(selector, number).click()

    def select(self, selector, value):
        need_module("selenium.webdriver.support.select").Select(self.find(selector)).select_by_value(value)

    def offer(self, path):
        self.find("#choose input").send_keys(str(path))

    def press(self, *keys):
        need_module("selenium.webdriver").ActionChains(self.browser, 0).send_keys(*keys).perform()

    def drag(self, *points, pointer="mouse"):
        """Through points in the frame's pixels. One point is a click."""
        corner = self.run("const { x, y } = picture.getBoundingClientRect(); return [x + view.x, y + view.y]")
        self._drag(np.multiply(points, self.run("return view.scale")) + corner, pointer)

    def click_timeline(self, share):
        """In the first lane of appearances."""
        place = self.find("#lanes canvas").rect
        self._drag([(place["x"] + share * place["width"], place["y"] + 40)], "mouse")

    def _drag(self, points, pointer):
        first, *rest = ({"type": "pointerMove", "x": round(x), "y": round(y), "duration": 0} for x, y in points)
        steps = [first, {"type": "pointerDown", "button": 0}, *rest, {"type": "pointerUp", "button": 0}]
        device = {"type": "pointer", "id": pointer, "parameters": {"pointerType": pointer}, "actions": steps}
        self.browser.execute("actions", {"actions": [device]})

    def number_shown(self):
        return self.run("return " + SHOWN_NUMBER.replace('document.querySelector("video, img")', "still"))

    def pixels(self):
        """What the player shows, as RGB of the frame's size."""
        uri = self.run("""
            const [width, height] = sizeAt(player.frame), copy = element("canvas", { width, height });
            const part = [view.x, view.y, width * view.scale, height * view.scale].map((n) => n * devicePixelRatio);
            copy.getContext("2d").drawImage(picture, ...part, 0, 0, width, height);
            return copy.toDataURL();""")
        return cv2.imdecode(np.frombuffer(base64.b64decode(uri.split(",")[1]), np.uint8), cv2.IMREAD_COLOR)[..., ::-1]
