"""Remembers `Stat.stamp` for each of very many paths, at about 20 bytes each."""

from array import array

NEEDS_WORK = 0  # a stamp that no file has
_BUCKET_MASK = 2**14 - 1


class Stamps:
    """Stamps by the hash of a path. The paths themselves are only in the manifest."""

    def __init__(self) -> None:
        self._buckets: dict[int, array[int]] = {}  # each is hash, stamp, hash, stamp, ...
        self._count = 0

    def __len__(self) -> int:
        return self._count

    def get(self, path: str) -> int | None:
        bucket, index = self._find(hash(path))
        return None if index is None else bucket[index + 1]

    def set(self, path: str, stamp: int) -> None:
        key = hash(path)
        bucket, index = self._find(key)
        if index is None:
            bucket.extend((key, stamp))
            self._buckets[key & _BUCKET_MASK] = bucket
            self._count += 1
        else:
            bucket[index + 1] = stamp

    def remove(self, path: str) -> bool:
        """Forget a path, and tell whether it was known."""
        return self._remove(hash(path))

    def remove_if(self, path: str, stamp: int) -> bool:
        """Forget a path if it has this stamp, and return whether it did.

        This is a scan's hot loop.
        """
        key = hash(path)
        try:
            bucket = self._buckets[key & _BUCKET_MASK]
            index = bucket.index(key)
        except (KeyError, ValueError):
            return False
        if bucket[index + 1] != stamp:
            return False
        del bucket[index : index + 2]
        self._count -= 1
        return True

    def remove_all(self, others: "Stamps") -> None:
        for bucket in others._buckets.values():
            for key in bucket[::2]:
                self._remove(key)

    def copy(self) -> "Stamps":
        twin = Stamps()
        twin._buckets = {number: bucket[:] for number, bucket in self._buckets.items()}
        twin._count = self._count
        return twin

    def _remove(self, key: int) -> bool:
        bucket, index = self._find(key)
        if index is not None:
            del bucket[index : index + 2]
            self._count -= 1
        return index is not None

    def _find(self, key: int) -> "tuple[array[int], int | None]":
        bucket = self._buckets.get(key & _BUCKET_MASK) or array("q")
        return bucket, bucket.index(key) if key in bucket else None
