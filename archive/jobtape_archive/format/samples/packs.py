"""Makes one object of each hour of a writer's batches, and reads batches wherever they are.

A pack's key follows from the numbers of its batches, so a reader needs no listing.
"""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import accumulate, chain, pairwise

from jobtape_archive.common.tasks import AT_ONCE, in_parallel
from jobtape_archive.format.compressed import SUFFIX, compress, decompress
from jobtape_archive.format.packing import Packing
from jobtape_archive.format.samples.batches import SampleBatch, batch_key, samples_folder
from jobtape_archive.store.blocking import in_order
from jobtape_archive.store.client import Store
from jobtape_archive.store.errors import DamagedObjectError, MissingObjectError

BATCHES_PER_PACK = 15

Loaded = SampleBatch | DamagedObjectError


class SamplePack(SampleBatch, kw_only=True):
    counts: list[int]  # how many of the samples each batch had


class _Hour:
    """The batches that go into one pack."""

    def __init__(self, store: Store, pod_folder: str, writer: str, number: int) -> None:
        self._store = store
        self.seqs = range(number * BATCHES_PER_PACK, (number + 1) * BATCHES_PER_PACK)
        self.keys = {seq: batch_key(pod_folder, writer, seq) for seq in self.seqs}
        name = f"{self.seqs[0]:08d}-{self.seqs[-1]:08d}{SUFFIX}"
        self.pack_key = f"{samples_folder(pod_folder, writer)}/{name}"

    async def read(self, wanted: range) -> list[Loaded]:
        """Return those of its batches that are wanted. It may be packed meanwhile."""
        seqs = [seq for seq in self.seqs if seq in wanted]
        is_likely_packed = len(seqs) == BATCHES_PER_PACK
        if is_likely_packed and (packed := await self._from_pack(seqs)):
            return packed
        batches = await in_parallel(self._batch, seqs)
        if None in batches and (packed := await self._from_pack(seqs)):
            return packed
        return [
            batch or DamagedObjectError(self.keys[seq], "it is not in the store")
            for seq, batch in zip(seqs, batches, strict=True)
        ]

    async def pack(self, present: set[str], done: Packing) -> None:
        if not (loose := present.intersection(self.keys.values())):
            return
        is_packed = self.pack_key in present  # a packer was killed before it deleted the batches
        loaded = await self.read(self.seqs) if is_packed or len(loose) == len(self.keys) else []
        batches = [batch for batch in loaded if isinstance(batch, SampleBatch)]
        done.damaged += (batch for batch in loaded if isinstance(batch, DamagedObjectError))
        if len(batches) < BATCHES_PER_PACK:
            return
        if not is_packed:
            samples = [sample for batch in batches for sample in batch.samples]
            pack = SamplePack(samples=samples, counts=[len(batch.samples) for batch in batches])
            await self._store.put(self.pack_key, compress(pack))
            done.packs += 1
        await self._store.delete_many(loose)
        done.objects += len(loose)

    async def _batch(self, seq: int) -> Loaded | None:
        try:
            return decompress(self.keys[seq], await self._store.get(self.keys[seq]), SampleBatch)
        except MissingObjectError:
            return None
        except DamagedObjectError as error:
            return error

    async def _from_pack(self, seqs: list[int]) -> list[Loaded] | None:
        with suppress(MissingObjectError):
            try:
                pack = decompress(self.pack_key, await self._store.get(self.pack_key), SamplePack)
            except DamagedObjectError as error:
                return [error]
            spans = zip(self.seqs, pairwise(accumulate(pack.counts, initial=0)), strict=False)
            return [SampleBatch(samples=pack.samples[a:b]) for seq, (a, b) in spans if seq in seqs]
        return None


def read_batches(store: Store, pod_folder: str, writer: str, wanted: range) -> Iterator[Loaded]:
    """Yield a writer's batches that have these numbers, in order."""
    numbers = range(wanted.start // BATCHES_PER_PACK, (wanted.stop - 1) // BATCHES_PER_PACK + 1)
    hours = map(partial(_Hour, store, pod_folder, writer), numbers)
    return chain.from_iterable(in_order((hour.read(wanted) for hour in hours), 2 * AT_ONCE))


async def pack_samples(
    store: Store, pod_folder: str, writer: str, seqs: range, done: Packing
) -> None:
    """Pack each hour whose last batch has one of these numbers."""
    numbers = range(seqs.start // BATCHES_PER_PACK, seqs.stop // BATCHES_PER_PACK)
    if numbers:
        present = {entry.key for entry in await store.walk(samples_folder(pod_folder, writer))}
        for number in numbers:
            await _Hour(store, pod_folder, writer, number).pack(present, done)
