import copy

import pytest
import torch

from locolib.optimizer import Adam
from locolib.training import Schedule, seeded, train


def problem():
    with seeded(0):
        model = torch.nn.Sequential(torch.nn.Linear(3, 16), torch.nn.Dropout(0.1), torch.nn.Linear(16, 1))
        x = torch.randn(200, 3)
    y = x @ torch.tensor([[1.0], [-2.0], [0.5]])
    return model, lambda rows, progress: (model(x[rows]) - y[rows]).square().mean(), x, y


SCHEDULE = Schedule(steps=120, batch=32, learning_rate=0.03, report_every=30)


def test_it_finds_a_linear_map_and_leaves_the_callers_random_numbers_alone():
    model, loss, x, y = problem()
    before = torch.get_rng_state()
    history = train(model, loss, 200, SCHEDULE)
    assert (model(x) - y).abs().mean() < 0.1
    assert history.steps == [30, 60, 90, 120]
    assert torch.equal(before, torch.get_rng_state())


def test_an_interrupted_run_resumes_to_the_same_weights(tmp_path):
    whole, loss, _, _ = problem()
    train(whole, loss, 200, SCHEDULE)

    model, loss, _, _ = problem()

    def interrupted(rows, progress):
        if progress > 0.6:
            raise KeyboardInterrupt
        return loss(rows, progress)

    with pytest.raises(KeyboardInterrupt):
        train(model, interrupted, 200, SCHEDULE, resume=tmp_path / "resume")
    model, loss, _, _ = problem()
    seen = []
    train(
        model,
        lambda rows, at: seen.append(float(at)) or loss(rows, at),
        200,
        SCHEDULE,
        resume=tmp_path / "resume",
    )
    assert seen[0] == 0.5
    assert all(torch.equal(a, b) for a, b in zip(whole.parameters(), model.parameters(), strict=True))
    assert not (tmp_path / "resume").exists()


@pytest.mark.parametrize("amsgrad", [False, True])
def test_the_optimiser_matches_torchs(amsgrad):
    ours, _, x, y = problem()
    theirs = copy.deepcopy(ours.eval())
    adam = Adam(list(ours.parameters()), (0.9, 0.99), 0.1, amsgrad)
    adam.rate.fill_(0.01)
    reference = torch.optim.AdamW(theirs.parameters(), 0.01, (0.9, 0.99), weight_decay=0.1, amsgrad=amsgrad)
    for _ in range(20):
        adam.step(torch.autograd.grad((ours(x) - y).square().mean(), adam.parameters), clip=0.5)
        reference.zero_grad()
        (theirs(x) - y).square().mean().backward()
        torch.nn.utils.clip_grad_norm_(theirs.parameters(), 0.5)
        reference.step()
    torch.testing.assert_close(list(ours.parameters()), list(theirs.parameters()))
