// What the player and the playground share: a clock, a camera, the page's theme, and rest while out of view.

const THEMES = {
  light: { sky: "#f7f9fc", floorColour: "#e7ebf2", gridColour: "#c5cddb", shadowColour: "#aab4c6" },
  dark: { sky: "#191e28", floorColour: "#2b3342", gridColour: "#465167", shadowColour: "#12161e" },
};
const PLAY_BUTTON = `<button type="button" class="locolib-play"><svg viewBox="0 0 16 16"><path/></svg></button>`;

// Undo `deflated` in encoding.py.
async function inflate(text) {
  const letters = atob(text), zipped = new Uint8Array(letters.length);
  for (let at = 0; at < letters.length; at++) zipped[at] = letters.charCodeAt(at);
  const stream = new Blob([zipped]).stream().pipeThrough(new DecompressionStream("deflate"));
  return new Uint8Array(await new Response(stream).arrayBuffer());
}

// Undo `pack` in encoding.py, everywhere in a scene.
async function unpack(value) {
  if (value === null || typeof value !== "object") return value;
  if (Array.isArray(value)) return Promise.all(value.map(unpack));
  if (!value.packed) {
    return Object.fromEntries(await Promise.all(Object.entries(value).map(async ([key, item]) => [key, await unpack(item)])));
  }
  const bytes = await inflate(value.packed);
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

// A subclass provides `scene`, `panels`, `arrange()`, which sets `size`, `advance(seconds)` and `draw()`.
class Stage {
  // `host` lends `three`, `scene`, `camera` (an ArrayCamera) and `draw(container, width, height)`.
  constructor(parent, host, markup, parts) {
    this.host = host;
    this.element = Object.assign(parent.appendChild(document.createElement("div")), { className: "locolib-player", innerHTML: markup });
    const common = { stage: ".locolib-stage", canvas: ".locolib-canvas", labels: ".locolib-labels", button: ".locolib-play" };
    for (const [name, selector] of Object.entries({ ...common, ...parts })) this[name] = this.element.querySelector(selector);
    Object.assign(this, { panels: [], visible: false, request: 0 });
    this.resetOrbit();
    this.play(!matchMedia("(prefers-reduced-motion: reduce)").matches);
    this.button.onclick = () => this.play(!this.playing);
    this.stage.ondblclick = () => this.resetOrbit();
    // A plain wheel belongs to the page.
    this.stage.addEventListener("wheel", (event) => {
      if (!event.ctrlKey && !event.metaKey) return;
      event.preventDefault();
      this.zoomBy(Math.exp(-0.004 * clamp(event.deltaY, -40, 40)));
      this.redraw();
    }, { passive: false });
    // JupyterLab would take the keys.
    this.element.dataset.lmSuppressShortcuts = "true";
    this.element.onkeydown = (event) => event.stopPropagation();
    this.watchPage();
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

  zoomBy(factor) {
    this.orbit.zoom = clamp(this.orbit.zoom * factor, 0.15, 5);
  }

  orbitBy(right, down) {
    const { elevation } = this.scene;
    this.orbit.azimuth -= 0.5 * right;
    this.orbit.elevation = clamp(this.orbit.elevation + 0.3 * down, 1 - elevation, 88 - elevation);
  }

  redraw() {
    this.request ||= requestAnimationFrame(async (now) => {
      const running = this.visible && this.size && this.playing;
      // A long pause, such as a hidden tab, is not played through.
      if (running && this.before) await this.advance(Math.min((now - this.before) / 1000, 0.5));
      this.request = 0;
      this.before = running ? now : 0;
      if (this.visible && this.size) this.draw();
      if (running) this.redraw();
    });
  }

  // Draw the panels, each at the moment that `secondsOf` gives for it.
  paint(secondsOf) {
    const { host, size } = this;
    const theme = Object.fromEntries(Object.entries(THEMES[this.theme]).map(([name, hex]) => [name, rgb(hex)]));
    for (const panel of this.panels) panel.pose(secondsOf(panel), this.orbit, size.aspect, theme);
    host.camera.cameras = this.panels.map((panel) => panel.camera);
    host.scene.background = new host.three.Color(THEMES[this.theme].sky);
    host.draw(this.canvas, size.width, size.height);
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
