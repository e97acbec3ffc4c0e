// What was just walked, and its BVH.

const LONGEST_TAKE = 120; // seconds
const LONGEST_REST = 2; // seconds of standing that are kept, so that a wait does not push the walk out

class Take {
  constructor(facts) {
    Object.assign(this, { facts, frames: [], rest: 0 });
  }

  add(frame) {
    const { fps } = this.facts, last = this.frames.at(-1);
    const still = last && frame.positions.every((value, at) => Math.abs(value - last.positions[at]) < 0.005);
    this.rest = frame.standing[0] > 0.5 ? this.rest + 1 : 0;
    if (this.rest > LONGEST_REST * fps && still) return;
    if (this.frames.push(frame) > LONGEST_TAKE * fps) this.frames.shift();
  }

  // A joint's turn from its parent, in degrees about Z, X and Y, from row-major world rotations.
  anglesOf(rotations, joint) {
    const parent = this.facts.parents[joint], world = (of, row, column) => (of < 0 ? +(row === column) : rotations[9 * of + 3 * row + column]);
    const local = (row, column) => [0, 1, 2].reduce((sum, axis) => sum + world(parent, axis, row) * world(joint, axis, column), 0);
    const angles = [[-local(0, 1), local(1, 1)], [local(2, 1), Math.hypot(local(0, 1), local(1, 1))], [-local(2, 0), local(2, 2)]];
    return angles.map(([sin, cos]) => (Math.atan2(sin, cos) * 180) / Math.PI);
  }

  bvh() {
    const { hierarchy, order, fps } = this.facts;
    let before;
    const rows = this.frames.map(({ rotations, positions }) => {
      // Each curve goes on past half a turn, so that an editor's interpolation does not spin the joint.
      const angles = order.flatMap((joint) => this.anglesOf(rotations, joint));
      before = angles.map((angle, at) => angle + 360 * Math.round(((before?.[at] ?? 0) - angle) / 360));
      return [...positions.slice(0, 3).map((metres) => 100 * metres), ...before].map((value) => value.toFixed(4)).join(" ");
    });
    return `${hierarchy}MOTION\nFrames: ${rows.length}\nFrame Time: ${(1 / fps).toFixed(10)}\n${rows.join("\n")}\n`;
  }
}
