import random

import pytest

from system1_action.core.errors import Refusal
from system1_action.paid.shards.share import Share, whole_id_of
from system1_action.settings.declared import Shard


def test_the_shares_of_any_run_add_up_to_the_whole():
    chance = random.Random(1)
    for _ in range(200):
        count, cases = chance.randint(1, 9), [*range(chance.randint(1, 40))]
        needed = len(cases)
        budget = needed + chance.randint(0, 20)
        shares = [Share(Shard(index=index, count=count)) for index in range(1, count + 1)]
        own = {share: len(share.cases(cases)) for share in shares}
        requests = {s: s.requests(budget, own=own[s], needed=needed) for s in shares}
        assert sorted(case for share in shares for case in share.cases(cases)) == cases
        assert sum(requests.values()) == budget
        assert all(requests[share] >= own[share] for share in shares)
        assert sum(s.usd(2.0, own=own[s], needed=needed) for s in shares) == pytest.approx(2.0)
        assert sum(share.rate(5.0) for share in shares) == pytest.approx(5.0)
        assert len({share.run_id("gh-7") for share in shares}) == count
        assert {whole_id_of(share.run_id("gh-7")) for share in shares} == {"gh-7"}


def test_a_whole_run_gets_everything_and_only_a_shard_is_refused_a_short_budget():
    whole = Share(None)
    assert (whole.cases([3, 1, 2]), whole.run_id("gh-7")) == ([3, 1, 2], "gh-7")
    assert (whole.usd(2.0, own=0, needed=0), whole.rate(5.0), whole.rate(None)) == (2.0, 5.0, None)
    assert whole.requests(4, own=10, needed=10) == 4
    with pytest.raises(Refusal, match="share one budget"):
        Share(Shard(index=1, count=2)).requests(9, own=5, needed=10)
