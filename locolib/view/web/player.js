// The player: its controls, labels and layout.

const MARKUP = `
  <div class="locolib-stage" role="img" title="Drag to orbit. Ctrl and scroll, or pinch, to zoom. Double-click to reset.">
    <div class="locolib-canvas"></div><div class="locolib-labels"></div>
  </div>
  <div class="locolib-bar">
    ${PLAY_BUTTON}
    <input type="range" min="0" value="0" aria-label="Frame"><output></output>
    <select aria-label="Speed">${[0.1, 0.25, 0.5, 1, 2].map((speed) => `<option value="${speed}">${speed}×</option>`).join("")}</select>
  </div>`;

class Player extends Stage {
  constructor(parent, host) {
    super(parent, host, MARKUP, { slider: "input", readout: "output", speed: "select" });
    this.seconds = 0;
    this.speed.value = "1";
    this.slider.oninput = () => {
      this.seconds = this.slider.value / this.longest.panel.fps;
      this.play(false);
    };
    this.listenToPointer();
  }

  // Show a packed scene. The time and the camera carry over from the one before.
  async load(packed) {
    this.wanted = packed;
    const scene = await unpack(packed);
    if (this.wanted !== packed) return;
    this.panels.forEach((panel) => panel.dispose());
    this.scene = scene;
    this.panels = scene.panels.map((panel) => new Panel(this.host.three, panel, scene, this.host.camera));
    this.host.scene.add(...this.panels.flatMap((panel) => panel.meshes));
    this.longest = this.panels.reduce((best, panel) => (panel.seconds > best.seconds ? panel : best));
    this.seconds %= this.longest.seconds;
    this.slider.max = this.longest.panel.focus.shape[0] - 1;
    this.readout.style.minWidth = `${2 * this.slider.max.length + 3}ch`;
    this.writeLabels();
    this.markHighlights();
    this.arrange();
  }

  writeLabels() {
    this.labels.replaceChildren(...this.panels.map((panel) => {
      const cell = document.createElement("div");
      for (const figure of panel.figures) {
        figure.label = Object.assign(cell.appendChild(document.createElement("span")), { textContent: figure.actor.label });
        figure.label.classList.toggle("locolib-floating", panel.figures.length > 1);
      }
      return cell;
    }));
    this.labels.classList.toggle("locolib-small", this.panels.length > 8);
    this.stage.ariaLabel = `Animated figures. ${[...this.labels.querySelectorAll("span")].map((label) => label.textContent).join(", ")}`;
  }

  markHighlights() {
    const percent = (seconds) => `${(100 * seconds) / this.longest.seconds}%`, colour = this.scene.colours.highlight;
    const bands = this.scene.panels.flatMap((panel) => panel.actors).filter((actor) => actor.highlight.length).map(({ highlight, fps }) => {
      const stops = highlight.map(([start, stop]) => `#0000 ${percent(start / fps)}, ${colour} 0 ${percent(stop / fps)}, #0000 0`);
      return `linear-gradient(to right, ${stops})`;
    });
    this.slider.style.setProperty("--bands", [...new Set(bands)].join() || "none");
  }

  // As many columns as fit, in rows of nearly equal length.
  arrange() {
    const count = this.panels.length, width = this.stage.clientWidth;
    if (!count || !width) return;
    const fit = Math.max(1, Math.floor(width / (count === 3 || count > 8 ? 100 : 135)));
    const rows = Math.ceil(count / Math.min(fit, this.scene.columns ?? 6)), columns = Math.ceil(count / rows);
    const [wide, tall] = this.panels[0].panel.size, across = width / columns;
    const height = Math.round(this.scene.height ?? clamp((1.15 * across * tall) / wide, Math.min(200, 1.5 * across), rows > 1 ? Math.min(280, 1.4 * across) : 340));
    this.size = { width, height: rows * height, aspect: across / height };
    this.stage.style.height = `${rows * height}px`;
    this.labels.style.gridTemplate = `repeat(${rows}, ${height}px) / repeat(${columns}, minmax(0, 1fr))`;
    this.panels.forEach(({ camera }, at) => {
      camera.bounds = { x: (at % columns) / columns, y: 1 - (Math.floor(at / columns) + 1) / rows, z: 1 / columns, w: 1 / rows };
    });
    this.redraw();
  }

  advance(seconds) {
    this.seconds += seconds * this.speed.value;
  }

  draw() {
    const total = this.longest.seconds, seconds = (this.seconds %= total);
    // A much shorter clip repeats. One of nearly the same length waits, and so stays in step.
    this.paint((panel) => (panel.seconds < 0.8 * total ? seconds % panel.seconds : seconds));
    for (const panel of this.panels.filter(({ figures }) => figures.length > 1)) {
      for (const { label, crown } of panel.figures) {
        [label.style.left, label.style.top] = panel.locate(crown).map((fraction) => `${100 * fraction}%`);
      }
    }
    this.slider.value = Math.floor(seconds * this.longest.panel.fps + 1e-4);
    this.readout.textContent = `${this.slider.value} / ${this.slider.max}`;
  }

  listenToPointer() {
    const { stage } = this, pointers = new Map();
    const spread = () => Math.hypot(...[0, 1].map((axis) => [...pointers.values()].reduce((a, b) => a[axis] - b[axis])));
    stage.onpointerdown = (event) => {
      stage.setPointerCapture(event.pointerId);
      pointers.set(event.pointerId, [event.clientX, event.clientY]);
    };
    stage.onpointerup = stage.onpointercancel = (event) => pointers.delete(event.pointerId);
    stage.onpointermove = (event) => {
      if (!pointers.has(event.pointerId)) return;
      const [x, y] = pointers.get(event.pointerId), before = pointers.size === 2 && spread();
      pointers.set(event.pointerId, [event.clientX, event.clientY]);
      if (before) this.zoomBy(spread() / before);
      else this.orbitBy(event.clientX - x, event.clientY - y);
      this.redraw();
    };
  }
}
