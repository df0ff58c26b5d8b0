from deckg.online import LOOKS, Refining


def test_when_a_device_refines_says_nothing_of_its_check_ins(device, monkeypatch):
    def refinements(check_in_at=None, arrival_at=None, change_at=None):
        refining, times = Refining(device._home, device._learner), []
        monkeypatch.setattr(device._learner, "refine", lambda: times.append(look))
        for look in range(2 * LOOKS + 1):
            if look == check_in_at:
                device.check_in("p1")
            if look == arrival_at:
                device._home.store.query("INSERT INTO gradients VALUES ('peer', x'00')")
            if look == change_at:
                device._home.store.query("UPDATE gradients SET body = x'01'")
            refining.look()
        return times

    assert refinements() == refinements(check_in_at=5) == [0, LOOKS, 2 * LOOKS]
    assert refinements(arrival_at=5) == [0, 5, LOOKS + 5]
    assert refinements(change_at=5) == [0, LOOKS, 2 * LOOKS]
