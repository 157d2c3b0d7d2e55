"""Objects for a worker to hold."""

import os

from streamdet.errors import StreamdetError


class Toy:
    def __init__(self, fault=None):
        if fault:
            getattr(self, fault)()

    def echo(self, value):
        print("this must not reach the pipe", flush=True)
        return value

    def die(self):
        os._exit(3)

    def refuse(self):
        raise StreamdetError("bad input")

    def crash(self):
        return 1 / 0


def fragile(settings):
    """A searcher of videos that crashes on one."""
    from streamdet.batch.video import VideoSearcher

    searcher = VideoSearcher(settings)
    search = searcher.search
    searcher.search = lambda task, cores: os._exit(9) if task.source.stem == "fatal" else search(task, cores)
    return searcher
