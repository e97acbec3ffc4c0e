"""Finding the stretch of a user's take that shows its gait best."""

import math
from collections.abc import Iterator

import torch
from jaxtyping import Float
from torch import Tensor

from locolib.errors import InputError
from locolib.metrics import style_signature
from locolib.motion.clip import Clip
from locolib.motion.contacts import clearance, detect_contacts
from locolib.motion.footlock import plant_feet
from locolib.motion.kinematics import Pose
from locolib.motion.retarget import to_rig
from locolib.motion.rig import FPS, RIG, feet, mirrored
from locolib.motion.root import Root, root_path
from locolib.motion.rotations import axes_to_matrix, matrix_to_axes, rotate, yaw_matrix
from locolib.motion.survey import calibration_frames
from locolib.styles.features import Labelled
from locolib.styles.stride import Stride, posture_points, postures

LONGEST_EXAMPLE = 6.0  # seconds kept of one take
SHORTEST_STEP = 8  # frames
ON_THE_SPOT = 0.1  # metres a second
MARCH_SPEED = 0.6  # metres a second given to steps that go nowhere
WIDEST_ANGLE = math.radians(60)  # between the way that the body faces and the way that it goes
_IRREGULAR = "No gait was found: the feet move, but their steps do not repeat."


def find_example(clip: Clip) -> Clip:
    """A few regular, forward cycles of any humanoid's take, on the book's rig at 30 fps."""
    clip = to_rig(clip[calibration_frames(clip) :].resampled(FPS))
    if len(clip) <= SHORTEST_STEP:
        raise InputError(
            f"There is no gait in {clip.seconds:.2f} s of motion; a style needs at least one step."
        )
    clip = _off_the_treadmill(clip)
    take = Labelled.of(clip)
    if not take.gait.cycles and clip.seconds < 4 and (looped := _looped(clip)):
        clip, take = looped, Labelled.of(looped)
    if not take.gait.cycles:
        raise InputError(
            f"No gait was found: it needs left and right steps in turn, and has {len(take.gait.steps)} "
            "step(s) that make no whole stride."
        )
    span = _best_span(take)
    clip = clip[span]
    if _travel(take.root)[span.start : span.stop - 1].mean(0).norm() < ON_THE_SPOT:
        clip = plant_feet(_carried(clip, MARCH_SPEED), detect_contacts(feet(clip.positions())))
    _check_regular(clip)
    return clip


def labelled_example(clip: Clip) -> Labelled:
    """Its labels. A body that walks half turned is a style, so then its root faces the way that it goes."""
    take = Labelled.of(clip)
    angle = _angle(_travel(take.root).mean(0))
    return (
        take
        if abs(angle) < math.radians(8)
        else take._replace(root=take.root._replace(yaw=take.root.yaw + angle))
    )


def _travel(root: Root) -> Float[Tensor, "time 3"]:
    """The root's velocity in its own frame, in metres a second."""
    return rotate(yaw_matrix(-root.yaw[:-1]), root.position.diff(dim=0)) * FPS


def _angle(velocity: Float[Tensor, " 3"]) -> float:
    return math.atan2(velocity[0], velocity[2])


def _carried(clip: Clip, speed: float) -> Clip:
    """The clip moving forward, the way that it faces, this much faster."""
    translations = clip.translations.clone()
    translations[:, 0] += yaw_matrix(root_path(clip.positions()).yaw)[..., 2].cumsum(0) * speed / FPS
    return Clip(RIG, clip.rotations, translations, FPS)


def _off_the_treadmill(clip: Clip) -> Clip:
    """A cycle that was exported without its travel gets it back, from how fast the floor slides by."""
    positions = clip.positions()
    root = root_path(positions)
    heights = clearance(feet(positions)).flatten(1)[1:]
    low = heights < heights.amin(1).median() + 0.015
    slides = rotate(yaw_matrix(-root.yaw[1:, None]), feet(positions).flatten(1, 2).diff(dim=0))
    belt = -float(slides[..., 2][low].median()) * FPS
    return _carried(clip, belt) if belt > max(0.15, float(_travel(root).norm(dim=1).median())) else clip


def _looped(clip: Clip) -> Clip | None:
    """A single cycle repeated, or failing that a single step and its mirror image, if the ends meet."""
    own, other = (_postures(each) for each in (clip, mirrored(clip)))
    travel = _travel(root_path(clip.positions())).mean(0)
    for partner in [own, other] if travel.norm() > 2 * ON_THE_SPOT else [own]:
        states = [torch.cat([each, 4 * torch.gradient(each, dim=0)[0]], 1) for each in (own, partner)]
        distance = torch.cdist(states[1], states[0]) / states[0].std(0).norm()
        length = torch.arange(len(own)) - torch.arange(len(own))[:, None]
        distance[length < max(SHORTEST_STEP * (1.5 if partner is own else 1), 0.35 * len(own))] = torch.inf
        start, stop = divmod(int(distance.argmin()), len(own))
        if distance[start, stop] < (0.6 if partner is own else 1.3):
            ramp = torch.arange(stop - start)[:, None] / (stop - start)
            halves = [
                a[start:stop] + ramp * (b[start] - a[stop]) for a, b in ((own, partner), (partner, own))
            ]
            tiled = torch.cat(halves * math.ceil(45 / (stop - start)))
            hips = (
                tiled[:, None, 126:]
                + torch.arange(len(tiled))[:, None, None]
                * travel
                * torch.tensor([partner is own, 0, 1])
                / FPS
            )
            rotations = axes_to_matrix(tiled[:, :126].unflatten(1, (21, 6)))
            return Clip.from_pose(RIG, Pose(rotations, hips.expand(-1, 21, -1)), FPS)
    return None


def _postures(clip: Clip) -> Float[Tensor, "time 129"]:
    """Axes and hips in the root frame, and one frame more, as a loop often leaves out its last."""
    pose = clip.pose()
    root = root_path(pose.positions)
    local = root._replace(yaw=root.yaw.mean().expand_as(root.yaw)).to_local(pose)
    rows = torch.cat([matrix_to_axes(local.rotations).flatten(1), local.positions[:, 0]], 1)
    return torch.cat([rows, 2 * rows[-1:] - rows[-2:-1]])


def _best_span(take: Labelled) -> slice:
    """The best run of cycles that go forward, turn little, and look like most of the others."""
    travel, cycles = _travel(take.root), take.gait.cycles
    velocity = torch.stack([travel[start:stop].mean(0) for start, stop in cycles])
    speed = velocity.norm(dim=1)
    moving = speed > ON_THE_SPOT
    usable = (
        moving & (velocity[:, 2] > math.cos(WIDEST_ANGLE) * speed)
        if moving.float().mean() > 0.25
        else ~moving
    )
    if not usable.any():
        raise InputError("Its steps all go backward or sideways; a style is learned from walking forward.")
    turn = torch.stack([(take.root.yaw[stop - 1] - take.root.yaw[start]).abs() for start, stop in cycles])
    looks = torch.stack([style_signature(take.pose.positions[start:stop]) for start, stop in cycles])
    oddness = (looks - looks[usable].median(0).values).norm(dim=1) / 0.4
    pace = ((speed + 0.1) / (speed[usable].quantile(0.6) + 0.1)).log().abs() / 0.25
    cost = torch.where(usable, turn / 0.5 + oddness + pace, torch.inf)
    worth = (max(cost.min() + 2, cost[usable].quantile(0.6)) - cost).tolist()

    def runs() -> Iterator[tuple[float, int, int]]:
        for first, (start, _) in enumerate(cycles):
            for last in range(first, len(cycles)):
                broken = last > first and cycles[last][0] != cycles[last - 1][1]
                if broken or (last > first + 1 and cycles[last][1] - start > LONGEST_EXAMPLE * FPS):
                    break
                yield sum(worth[first : last + 1]), first, last

    _, first, last = max(runs())
    count, start, stop = last - first + 1, cycles[first][0], cycles[last][1]
    # Any dance or fidget has the odd pair of steps. The slower the travel, the more it must repeat.
    pace = float(speed[first : last + 1].mean())
    if count < min(
        len(take.root.yaw) // (stop - start) - 1, 1 if pace > 0.4 else 2 if pace > ON_THE_SPOT else 3
    ):
        raise InputError(_IRREGULAR)
    cycle, frames = (stop - start) // count, len(take.root.yaw)
    # A clip that is all walk is used whole; otherwise a little of the neighbouring steps is kept.
    start = (
        0
        if start < 1.5 * cycle and take.gait.standing[: start + 1].max() == 0
        else max(0, start - cycle // 4)
    )
    stop = (
        frames
        if frames - stop < 1.5 * cycle and take.gait.standing[stop - 1 :].max() == 0
        else stop + cycle // 4
    )
    return slice(start, min(stop, frames, start + max(round(LONGEST_EXAMPLE * FPS), 2 * cycle)))


def _check_regular(clip: Clip) -> None:
    samples = labelled_example(clip).samples()
    if len(samples.phase) > SHORTEST_STEP:
        ankles = posture_points(postures(samples))[:, 1:]
        miss = ankles - posture_points(Stride.of(samples).at(samples.phase))[:, 1:]
        if miss.square().mean() < 0.4 * ankles.var(0).mean():
            return
    raise InputError(_IRREGULAR)
