from jobtape.recorders.collector.selection import Shard
from tests.support.pod_objects import uid_of


def test_each_pod_has_one_shard_and_the_shares_are_even():
    uids = [uid_of(str(n)) for n in range(900)]

    shares = [[uid for uid in uids if Shard(number, 3).owns(uid)] for number in range(3)]

    assert sorted(uid for share in shares for uid in share) == sorted(uids)
    assert all(250 < len(share) < 350 for share in shares)


def test_the_shares_are_the_same_in_every_release():
    assert Shard(0xBA7816BF8F01CFEA % 1000, 1000).owns("abc")  # the start of its SHA-256
