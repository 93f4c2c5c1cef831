"""Packs the hours of a chain. It may be killed at any step, and may run beside another packer.

A segment is deleted only once a pack that holds it is stored, and a pack never changes.
"""

from collections.abc import AsyncIterator, Iterator
from io import BytesIO
from itertools import groupby

from jobtape_archive.common.tasks import AT_ONCE, in_parallel
from jobtape_archive.format.logs import packs
from jobtape_archive.format.logs.names import LogObject, in_segment_order, pack_key, parse_key
from jobtape_archive.format.logs.segments import check_segment
from jobtape_archive.format.packing import Packing
from jobtape_archive.store.client import Store
from jobtape_archive.store.errors import DamagedObjectError, MissingObjectError


async def pack_chain(
    store: Store, folder: str, done: Packing, *, from_hour: str = "", growing: bool = False
) -> str:
    """Pack a chain, and return its last hour. If it is `growing`, that hour is left as it is."""
    last: list[LogObject] = []
    async for objects in _by_hour(store, folder, from_hour):
        await _pack_hour(store, folder, last, done)
        last = objects
    if not growing:
        await _pack_hour(store, folder, last, done)
    return last[0].hour if last else from_hour


async def _by_hour(store: Store, folder: str, from_hour: str) -> AsyncIterator[list[LogObject]]:
    after: str | None = f"{folder}/{from_hour}"
    hours: list[list[LogObject]] = []
    while after is not None:
        entries, after = await store.page(folder, after)
        found = [*(hours[0] if hours else ()), *(parse_key(folder, *entry) for entry in entries)]
        hours = [list(each) for _, each in groupby(filter(None, found), lambda x: x.hour)]
        while len(hours) > (after is not None):  # the last may go on in the next page
            yield hours.pop(0)


async def _pack_hour(store: Store, folder: str, objects: list[LogObject], done: Packing) -> None:
    try:
        loose = await _delete_packed_copies(store, objects, done)
        for segments in _stretches(loose):
            await store.put(pack_key(folder, segments), await _pack_of(store, segments))
            await store.delete_many(each.key for each in segments)
            done.packs, done.objects = done.packs + 1, done.objects + len(segments)
    except MissingObjectError:
        pass  # another packer is packing this hour
    except DamagedObjectError as error:
        done.damaged.append(error)


async def _delete_packed_copies(
    store: Store, objects: list[LogObject], done: Packing
) -> list[LogObject]:
    """Delete the segments that a killed packer had already packed, and return the others."""
    holders: dict[LogObject, list[LogObject]] = {}
    for each in in_segment_order(objects):
        holder = next(reversed(holders), None)
        if holder and holder.is_pack and each.last <= holder.last:
            holders[holder].append(each)
        else:
            holders[each] = []
    for pack, copies in holders.items():
        if copies:
            data = await store.get(pack.key)
            for place in packs.places_in(pack, data):
                check_segment(pack.key, data[place.start : place.end])
            await store.delete_many(each.key for each in copies)
            done.objects += len(copies)
    return [each for each in holders if not each.is_pack]


def _stretches(segments: list[LogObject]) -> Iterator[list[LogObject]]:
    """Yield the segments for each pack. It stops at a missing one, so that keys stay in order."""
    stretch: list[LogObject] = []
    size = 0
    for each in segments:
        if stretch and each.first != stretch[-1].last + 1:
            break
        if size + each.size > packs.LARGEST_PACK or len(stretch) == packs.MOST_SEGMENTS:
            if len(stretch) < 2:
                return
            yield stretch
            stretch, size = [], 0
        stretch.append(each)
        size += each.size
    if len(stretch) > 1:
        yield stretch


async def _pack_of(store: Store, segments: list[LogObject]) -> bytes:
    async def fetch(segment: LogObject) -> bytes:
        blob = await store.get(segment.key)
        if check_segment(segment.key, blob)[0].seq != segment.first or len(blob) != segment.size:
            raise DamagedObjectError(segment.key, "its contents do not match its name")
        return blob

    pack = BytesIO()  # a join would hold all the bytes twice
    pack.write(packs.table_for(segments))
    for first in range(0, len(segments), AT_ONCE):
        pack.writelines(await in_parallel(fetch, segments[first : first + AT_ONCE]))
    return pack.getvalue()
