// Keyboard, pointer and gamepad as one set of controls. A stick is [right, up] on the screen.

const KEYS = {
  KeyW: "up", KeyA: "left", KeyS: "down", KeyD: "right", KeyQ: "orbitLeft", KeyE: "orbitRight",
  ArrowUp: "up", ArrowLeft: "left", ArrowDown: "down", ArrowRight: "right", Space: "strafe",
};
const WALKING_DRAG = 48, RUNNING_DRAG = 110; // pixels
const DEAD_ZONE = 0.2;

const lengthOf = (stick) => Math.hypot(...stick);

// No longer than 1, and rising from 0 at the edge of the dead zone.
function shaped(stick) {
  const length = lengthOf(stick), push = clamp((length - DEAD_ZONE) / (1 - DEAD_ZONE), 0, 1);
  return stick.map((value) => (push ? (value * push) / length : 0));
}

class Input {
  // `wake` is called when a key or a pointer goes down, and `orbit` with a drag of the second button.
  constructor({ element, stage, ring }, wake, orbit) {
    Object.assign(this, { ring, keys: new Set(), shift: false, drag: null });
    element.addEventListener("keydown", (event) => {
      this.shift = event.shiftKey;
      // A focused menu, slider or button keeps the arrows and the space bar.
      const ours = event.code in KEYS && (event.target === stage || event.code.startsWith("Key"));
      if (event.metaKey) this.keys.clear(); // macOS reports no release while Command is down
      if (!ours || event.ctrlKey || event.metaKey || event.altKey) return;
      event.preventDefault();
      this.keys.add(event.code);
      wake();
    });
    element.addEventListener("keyup", (event) => {
      this.shift = event.shiftKey;
      this.keys.delete(event.code);
    });
    element.addEventListener("focusout", (event) => {
      if (!element.contains(event.relatedTarget)) Object.assign(this, { keys: new Set(), shift: false });
    });

    stage.onpointerdown = (event) => {
      if (this.drag) return;
      stage.setPointerCapture(event.pointerId);
      const { left, top } = stage.getBoundingClientRect(), from = [event.clientX, event.clientY];
      this.drag = { id: event.pointerId, from, by: [0, 0], steers: event.button === 0 };
      Object.assign(ring.style, { left: `${from[0] - left}px`, top: `${from[1] - top}px` });
      this.showDrag();
      wake();
    };
    stage.onpointermove = (event) => {
      const { drag } = this;
      if (drag?.id !== event.pointerId) return;
      const by = [event.clientX - drag.from[0], event.clientY - drag.from[1]];
      if (!drag.steers) orbit(by[0] - drag.by[0], by[1] - drag.by[1]);
      drag.by = by;
      this.showDrag();
    };
    stage.onlostpointercapture = (event) => {
      if (this.drag?.id === event.pointerId) this.drag = null;
      this.showDrag();
    };
    stage.oncontextmenu = (event) => {
      event.preventDefault();
      event.stopPropagation();
    };
  }

  showDrag() {
    this.ring.hidden = !this.drag?.steers;
    if (this.ring.hidden) return;
    const { by } = this.drag, scale = Math.min(1, RUNNING_DRAG / lengthOf(by));
    this.ring.firstElementChild.style.translate = by.map((pixels) => `${pixels * scale}px`).join(" ");
  }

  read() {
    const held = (action) => +[...this.keys].some((code) => KEYS[code] === action);
    const [right, down] = this.drag?.steers ? this.drag.by : [0, 0];
    const pads = [...(navigator.getGamepads?.() ?? [])].filter(Boolean);
    const stick = (first) => pads.map(({ axes }) => [axes[first] ?? 0, -(axes[first + 1] ?? 0)]);
    const pressed = (...buttons) => +pads.some((pad) => buttons.some((button) => pad.buttons[button]?.pressed));
    const strongest = (sticks) => sticks.map(shaped).reduce((a, b) => (lengthOf(b) > lengthOf(a) ? b : a), [0, 0]);
    const keys = [held("right") - held("left"), held("up") - held("down")];
    return {
      move: strongest([keys, [right / WALKING_DRAG, -down / WALKING_DRAG], ...stick(0)]),
      aim: strongest(stick(2)),
      run: Boolean(this.shift || Math.hypot(right, down) >= RUNNING_DRAG || pressed(0, 7)),
      strafe: Boolean(held("strafe") || pressed(6)),
      orbit: held("orbitRight") - held("orbitLeft") + pressed(5) - pressed(4),
    };
  }
}
