"""The HIERARCHY section of a BVH file, in the file's own units."""

import re
from dataclasses import dataclass, field

import numpy as np

from locolib.formats import limits
from locolib.formats.text import Text, quoted

POSITIONS = ("Xposition", "Yposition", "Zposition")
ROTATIONS = ("Xrotation", "Yrotation", "Zrotation")
SCALES = ("Xscale", "Yscale", "Zscale")
_CHANNELS = {name.lower().encode(): name for name in POSITIONS + ROTATIONS + SCALES}

# Tokens and not lines, since exporters disagree on where lines end. Only a name runs to the end of its line.
_STATEMENT = re.compile(
    rb"""\s*+(?:(?P<open>\{) | (?P<close>\})
    | offset(?P<offset>(?:[ \t]*+(?!channels|joint|end)[^\s{}]++){0,4})
    | channels[ \t]*+(?P<channels>\d{1,9}(?:[ \t]++(?!offset|joint|end)[^\s{}]++){0,10})
    | (?P<joint>root|joint)\b[ \t]*+(?P<name>[^\n]{0,%d}?)(?=\n|\Z|\{\s*(?:\n|offset|channels))
    | (?P<tip>end[ \t]*+site)[^\n{]*+ | (?P<motion>motion) | (?P<other>\S*+))"""
    % limits.NAME_BYTES,
    re.IGNORECASE | re.VERBOSE,
)
_OPENING = re.compile(rb"\s*+(?:(?:#|//)[^\n]*+\s*+)*+(?:hierarchy:?|(?=root\s))", re.IGNORECASE)


@dataclass
class Node:
    """A joint, or an end site if it has no name."""

    name: bytes | None
    parent: int  # among the joints
    offset: list[float] = field(default_factory=list)
    channels: tuple[str, ...] = ()


def parse_hierarchy(text: Text) -> tuple[list[Node], list[Node], int]:
    """The joints, the end sites, and the position just after the word MOTION."""
    opening = _OPENING.match(text.content)
    if not opening:
        raise text.error(0, "this is not a BVH file, which starts with HIERARCHY")
    joints: list[Node] = []
    tips: list[Node] = []
    stack: list[tuple[Node, int]] = []
    awaited: Node | None = None  # named, with its brace still to come
    for match in _STATEMENT.finditer(text.content, opening.end()):
        kind = match.lastgroup or "other"
        at = match.start(kind)
        if kind == "other":
            raise text.error(min(at, len(text.content) - 1), _unexpected(match["other"], len(stack)))
        if (kind == "open") != (awaited is not None):
            raise text.error(at, "unbalanced braces, as a '{' is " + ("missing" if awaited else "spare"))
        if awaited:
            stack.append((awaited, len(joints) - 1))
            awaited = None
        elif kind == "motion":
            if stack or not joints:
                raise text.error(at, _unexpected(b"", len(stack)) if stack else "there is no ROOT joint")
            return joints, tips, match.end()
        elif kind == "name" and match["joint"].lower() == b"root" and joints:
            raise text.error(at, "a second ROOT starts here, and a file may hold only one skeleton")
        elif not stack and (joints or kind != "name"):
            raise text.error(at, "unbalanced braces, as a '}' too many has closed the root joint")
        elif kind == "close":
            node = stack.pop()[0]
            if not node.offset and node.name is not None and node.parent >= 0:
                raise text.error(at, f"joint {quoted(node.name)} has no OFFSET")
            node.offset = node.offset or [0.0, 0.0, 0.0]
        elif kind == "offset":
            if stack[-1][0].offset:
                raise text.error(at, "a second OFFSET in one joint, so a JOINT line or a brace is missing")
            stack[-1][0].offset = text.numbers(at, match["offset"])
            if len(stack[-1][0].offset) != 3:
                raise text.error(at, "an OFFSET needs three numbers")
        elif stack and stack[-1][0].name is None:
            raise text.error(at, "unbalanced braces, as the End Site above is not closed")
        elif kind == "channels":
            stack[-1][0].channels = _channels(text, at, match["channels"], stack[-1][0].channels)
        else:
            awaited = Node(match["name"].strip() if kind == "name" else None, stack[-1][1] if stack else -1)
            (joints if kind == "name" else tips).append(awaited)
            if len(stack) >= limits.NESTING and kind == "name":
                raise text.error(at, f"joints are nested deeper than the limit of {limits.NESTING}")
            if max(len(joints), len(tips)) > limits.JOINTS:
                raise text.error(at, f"there are more joints than the limit of {limits.JOINTS:,}")
    raise AssertionError("the pattern matches the end of the file too")


def _unexpected(word: bytes, depth: int) -> str:
    if word.lower() in (b"joint", b"root"):
        return f"a joint's name is longer than the limit of {limits.NAME_BYTES:,} bytes"
    if word:
        return f"{quoted(word)} does not belong in a BVH hierarchy"
    return f"unbalanced braces, with {depth} '{{' never closed" if depth else "there is no MOTION section"


def _channels(text: Text, position: int, statement: bytes, earlier: tuple[str, ...]) -> tuple[str, ...]:
    count, *words = statement.split()
    for word in words:
        if word.lower() not in _CHANNELS:
            raise text.error(position, f"{quoted(word)} is not a channel such as Xposition or Zrotation")
    if int(count) != len(words):
        raise text.error(position, f"CHANNELS says {int(count)} but names {len(words)}")
    channels = earlier + tuple(_CHANNELS[word.lower()] for word in words)
    if len(set(channels)) < len(channels):
        raise text.error(position, "a joint lists the same channel twice")
    return channels


def format_hierarchy(joints: list[Node], tips: list[Node]) -> tuple[bytes, list[int]]:
    """The section's text, and the order in which it lists the joints."""
    children: list[list[int]] = [[] for _ in joints]
    nodes = joints + tips
    for index, node in enumerate(nodes[1:], 1):
        children[node.parent].append(index)
    lines, order = [b"HIERARCHY"], []
    pending: list[tuple[int | None, bytes]] = [(0, b"")]  # None closes a brace
    while pending:
        current, indent = pending.pop()
        if current is None:
            lines.append(indent + b"}")
            continue
        node = nodes[current]
        title = b"End Site" if node.name is None else (b"JOINT " if current else b"ROOT ") + node.name
        offset = b" ".join(map(_decimal, node.offset))
        lines += [indent + title, indent + b"{", indent + b"\tOFFSET " + offset]
        pending.append((None, indent))
        if node.name is not None:
            order.append(current)
            lines.append(indent + " ".join([f"\tCHANNELS {len(node.channels)}", *node.channels]).encode())
            pending += [(child, indent + b"\t") for child in reversed(children[current])]
    return b"\n".join(lines) + b"\n", order


def _decimal(value: float) -> bytes:
    return np.format_float_positional(value + 0.0, min_digits=6).encode()
