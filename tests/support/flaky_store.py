"""A store for log segments that is down until it is told otherwise."""

import asyncio

from jobtape_archive.format.logs.segments import open_segment
from jobtape_archive.store.errors import StoreError


class FlakyStore:
    def __init__(self):
        self.down, self.objects = True, {}
        self.was_tried = asyncio.Event()

    async def put(self, key, blob):
        self.was_tried.set()
        if self.down:
            raise StoreError("The store is down.")
        self.objects[key] = blob

    def lines(self):
        text = b"".join(open_segment(*item).data for item in sorted(self.objects.items()))
        return [line[31:] for line in text.splitlines(keepends=True)]
