// The player: its clock, controls, labels and layout. A host lends it a three.js scene and draws that.

const THEMES = {
  light: { sky: "#f7f9fc", floorColour: "#e7ebf2", gridColour: "#c5cddb", shadowColour: "#aab4c6" },
  dark: { sky: "#191e28", floorColour: "#2b3342", gridColour: "#465167", shadowColour: "#12161e" },
};
const MARKUP = `
  <div class="locolib-stage" role="img" title="Drag to orbit. Ctrl and scroll, or pinch, to zoom. Double-click to reset.">
    <div class="locolib-canvas"></div><div class="locolib-labels"></div>
  </div>
  <div class="locolib-bar">
    <button type="button"><svg viewBox="0 0 16 16"><path/></svg></button>
    <input type="range" min="0" value="0" aria-label="Frame"><output></output>
    <select aria-label="Speed">${[0.1, 0.25, 0.5, 1, 2].map((speed) => `<option value="${speed}">${speed}×</option>`).join("")}</select>
  </div>`;

// Undo `pack` in encoding.py, everywhere in a scene.
async function unpack(value) {
  if (value === null || typeof value !== "object") return value;
  if (Array.isArray(value)) return Promise.all(value.map(unpack));
  if (!value.packed) {
    return Object.fromEntries(await Promise.all(Object.entries(value).map(async ([key, item]) => [key, await unpack(item)])));
  }
  const zipped = new Blob([Uint8Array.from(atob(value.packed), (letter) => letter.charCodeAt(0))]);
  const bytes = new Uint8Array(await new Response(zipped.stream().pipeThrough(new DecompressionStream("deflate"))).arrayBuffer());
  const count = bytes.length / 4, rows = value.shape[0], width = count / rows;
  const array = Object.assign(new Float32Array(count), { shape: value.shape });
  for (let column = 0, at = 0; column < width; column++) {
    for (let row = 0, speed = 0, sum = 0; row < rows; row++, at++) {
      const folded = bytes[at] | (bytes[count + at] << 8) | (bytes[2 * count + at] << 16) | (bytes[3 * count + at] << 24);
      speed += (folded >>> 1) ^ -(folded & 1);
      array[row * width + column] = (sum += speed) * value.quantum;
    }
  }
  return array;
}

function onDarkPage(element) {
  for (let above = element.parentElement; above; above = above.parentElement) {
    const [red, green, blue, alpha = 1] = getComputedStyle(above).backgroundColor.match(/[\d.]+/g).map(Number);
    if (alpha > 0.5) return red + green + blue < 384;
  }
  return false;
}

class Player {
  // `host` has `three`, `scene`, `camera` (an ArrayCamera) and `draw(container, width, height)`.
  constructor(parent, host) {
    this.host = host;
    this.element = Object.assign(parent.appendChild(document.createElement("div")), { className: "locolib-player", innerHTML: MARKUP });
    const parts = { stage: ".locolib-stage", canvas: ".locolib-canvas", labels: ".locolib-labels", button: "button", slider: "input", readout: "output", speed: "select" };
    for (const [name, selector] of Object.entries(parts)) this[name] = this.element.querySelector(selector);
    Object.assign(this, { panels: [], seconds: 0, visible: false, request: 0 });
    this.speed.value = "1";
    this.resetOrbit();
    this.play(!matchMedia("(prefers-reduced-motion: reduce)").matches);
    this.listenToControls();
    this.listenToPointer();
    this.watchPage();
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

  play(playing) {
    this.playing = playing;
    this.button.ariaLabel = playing ? "Pause" : "Play";
    this.button.querySelector("path").setAttribute("d", playing ? "M3 2h4v12H3zM9 2h4v12H9z" : "M4 2l10 6-10 6z");
    this.redraw();
  }

  resetOrbit() {
    this.orbit = { azimuth: 0, elevation: 0, zoom: 1 };
    this.redraw();
  }

  redraw() {
    this.request ||= requestAnimationFrame((now) => {
      this.request = 0;
      const shown = this.visible && this.size, running = shown && this.playing;
      // A long pause, such as a hidden tab, is not played through.
      if (running && this.before) this.seconds += Math.min((now - this.before) / 1000, 0.5) * this.speed.value;
      this.before = running ? now : 0;
      if (shown) this.draw();
      if (running) this.redraw();
    });
  }

  draw() {
    const { host, size } = this, total = this.longest.seconds, seconds = (this.seconds %= total);
    const theme = Object.fromEntries(Object.entries(THEMES[this.theme]).map(([name, hex]) => [name, rgb(hex)]));
    for (const panel of this.panels) {
      // A much shorter clip repeats. One of nearly the same length waits, and so stays in step.
      panel.pose(panel.seconds < 0.8 * total ? seconds % panel.seconds : seconds, this.orbit, size.aspect, theme);
      if (panel.figures.length > 1) for (const { label, crown } of panel.figures) {
        [label.style.left, label.style.top] = panel.locate(crown).map((fraction) => `${100 * fraction}%`);
      }
    }
    host.camera.cameras = this.panels.map((panel) => panel.camera);
    host.scene.background = new host.three.Color(THEMES[this.theme].sky);
    host.draw(this.canvas, size.width, size.height);
    this.slider.value = Math.floor(seconds * this.longest.panel.fps + 1e-4);
    this.readout.textContent = `${this.slider.value} / ${this.slider.max}`;
  }

  listenToControls() {
    this.button.onclick = () => this.play(!this.playing);
    this.slider.oninput = () => {
      this.seconds = this.slider.value / this.longest.panel.fps;
      this.play(false);
    };
    // JupyterLab would take the arrow keys.
    this.element.dataset.lmSuppressShortcuts = "true";
    this.element.onkeydown = (event) => event.stopPropagation();
  }

  listenToPointer() {
    const { stage } = this, pointers = new Map();
    const spread = () => Math.hypot(...[0, 1].map((axis) => [...pointers.values()].reduce((a, b) => a[axis] - b[axis])));
    const zoom = (factor) => (this.orbit.zoom = clamp(this.orbit.zoom * factor, 0.15, 5));
    stage.onpointerdown = (event) => {
      stage.setPointerCapture(event.pointerId);
      pointers.set(event.pointerId, [event.clientX, event.clientY]);
    };
    stage.onpointerup = stage.onpointercancel = (event) => pointers.delete(event.pointerId);
    stage.onpointermove = (event) => {
      if (!pointers.has(event.pointerId)) return;
      const [x, y] = pointers.get(event.pointerId), before = pointers.size === 2 && spread();
      pointers.set(event.pointerId, [event.clientX, event.clientY]);
      if (before) zoom(spread() / before);
      else {
        const { elevation } = this.scene;
        this.orbit.azimuth -= 0.5 * (event.clientX - x);
        this.orbit.elevation = clamp(this.orbit.elevation + 0.3 * (event.clientY - y), 1 - elevation, 88 - elevation);
      }
      this.redraw();
    };
    stage.ondblclick = () => this.resetOrbit();
    // A plain wheel belongs to the page.
    stage.addEventListener("wheel", (event) => {
      if (!event.ctrlKey && !event.metaKey) return;
      event.preventDefault();
      zoom(Math.exp(-0.004 * clamp(event.deltaY, -40, 40)));
      this.redraw();
    }, { passive: false });
  }

  watchPage() {
    const restyle = () => {
      this.element.dataset.theme = this.theme = onDarkPage(this.element) ? "dark" : "light";
      this.redraw();
    };
    const sight = new IntersectionObserver((entries) => {
      this.visible = entries.at(-1).isIntersecting;
      restyle();
    });
    // Laying out inside the observer's own callback would raise a loop error.
    const resize = new ResizeObserver(() => requestAnimationFrame(() => this.arrange()));
    const themes = new MutationObserver(restyle);
    sight.observe(this.stage);
    resize.observe(this.stage);
    for (const root of [document.documentElement, document.body]) themes.observe(root, { attributes: true });
    this.observers = [sight, resize, themes];
  }

  dispose() {
    this.observers.forEach((observer) => observer.disconnect());
    this.panels.forEach((panel) => panel.dispose());
    Object.assign(this, { panels: [], visible: false, wanted: null });
  }
}
