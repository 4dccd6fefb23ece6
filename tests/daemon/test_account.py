import pytest

from morpheus_ray.daemon.account import FILE, open_account
from morpheus_ray.harness.errors import HarnessError


def spent(home, max_cost, reset=False):
    with open_account(home, max_cost, reset) as account:
        return account.spent_usd


def test_only_a_reset_refills_the_budget(tmp_path):
    with open_account(tmp_path, 5, False) as account:
        account.spent_usd = 5.25
        account.save()
        with pytest.raises(HarnessError, match="Another daemon"):
            spent(tmp_path, 5, reset=True)
    with pytest.raises(HarnessError, match=r"has cost \$5.25"):
        spent(tmp_path, 5)
    assert [spent(tmp_path, 6), spent(tmp_path, 5, reset=True), spent(tmp_path, 5)] == [5.25, 0, 0]


@pytest.mark.parametrize(
    "text", ["", "{}", '{"spent_usd": -1}', '{"spent_usd": NaN}', '{"version": 2, "spent_usd": 0}']
)
def test_a_damaged_count_is_not_taken_for_zero(tmp_path, text):
    (tmp_path / FILE).write_text(text)
    with pytest.raises(HarnessError, match="is damaged"):
        spent(tmp_path, 5)
    assert spent(tmp_path, 5, reset=True) == 0
