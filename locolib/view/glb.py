"""The viewer's figure as a skinned glTF character."""

from collections import defaultdict
from typing import SupportsFloat

from locolib.formats.gltf import encode_glb, rest_positions
from locolib.formats.skin import Ball, capsule_mesh
from locolib.motion.clip import Clip
from locolib.motion.roles import find_roles
from locolib.view.body import body_of


def write_glb(clip: Clip) -> bytes:
    sample = clip[:: max(1, len(clip) // 200)].to("cpu")
    body, skeleton, rest = body_of(sample), clip.skeleton, rest_positions(clip)
    shown = len(sample) // 2  # a first frame may be a calibration pose with other bone lengths
    rotations, positions = (part[0].detach().numpy() for part in sample[shown : shown + 1].pose())
    # A point hangs from its parent joint, an end site from its owner, and the face from the head.
    carriers = [max(parent, 0) for parent in skeleton.parents] + [joint for joint, _ in skeleton.tips]
    if features := body.points.shape[1] - len(carriers):
        carriers += [find_roles(sample)["Head"]] * features

    def ball(joint: int, point: int, radius: SupportsFloat) -> Ball:
        return Ball(
            joint,
            rest[joint] + (body.points[shown, point] - positions[joint]) @ rotations[joint],
            float(radius),
        )

    by_colour = defaultdict(list)
    for start, end, start_radius, end_radius, colour in body.capsules:
        owner = start if start < len(skeleton) else carriers[start]
        ends = (
            ball(owner, start, start_radius),
            ball(owner if end == start else carriers[end], end, end_radius),
        )
        by_colour[colour].append(ends)
    return encode_glb(clip, {colour: capsule_mesh(capsules) for colour, capsules in by_colour.items()})
