"""The ledger of δ."""

import pytest

from pbcurl.certify.ledger import WHOLE, Ledger, apportion


def test_the_ledger_cannot_be_overdrawn():
    ledger = Ledger(0.05)
    spent = [ledger.spend("id", "claim", parts) for parts in apportion([1, 1e-12, 3, 7])]
    assert min(spent) > 0 and 0.04999 < sum(spent) <= 0.05
    for parts in WHOLE // 1000, 0, -1:
        with pytest.raises(ValueError):
            ledger.spend("id", "one more", parts)
