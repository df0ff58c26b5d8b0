from types import SimpleNamespace

from deckg.online import LOOKS, Refining
from harness.folders import opened


def test_when_a_device_refines_says_nothing_of_its_check_ins(device):
    def refinements(check_in_at=None, arrival_at=None, change_at=None):
        times = []
        refining = Refining(opened(device), SimpleNamespace(refine=lambda: times.append(look)))
        for look in range(2 * LOOKS + 1):
            if look == check_in_at:
                device.check_in("p1")
            if look == arrival_at:
                opened(device).store.query("INSERT INTO gradients VALUES ('peer', x'00')")
            if look == change_at:
                opened(device).store.query("UPDATE gradients SET body = x'01'")
            refining.look()
        return times

    assert refinements() == refinements(check_in_at=5) == [0, LOOKS, 2 * LOOKS]
    assert refinements(arrival_at=5) == [0, 5, LOOKS + 5]
    assert refinements(change_at=5) == [0, LOOKS, 2 * LOOKS]
