// The playground's controls and picture.

const TRAIL = 120; // frames of the path that stay on the floor
const IDLE_TURN = 0.012; // radians a frame, in the circle that it walks until someone steers
const ORBIT_SPEED = 200; // as pixels of drag a second
const MARKUP = `
  <div class="locolib-stage" tabindex="0" role="application" aria-label="A character. Steer it with W, A, S and D or the arrow keys.">
    <div class="locolib-canvas"></div><div class="locolib-labels"><span>Loading…</span></div>
    <div class="locolib-ring" hidden><div></div></div>
  </div>
  <fieldset disabled>
    <div class="locolib-bar">
      <select aria-label="First style"></select>
      <input type="range" min="0" max="1" step="0.05" value="0" aria-label="Blend">
      <select aria-label="Second style"></select>
    </div>
    <div class="locolib-bar locolib-actions">
      ${PLAY_BUTTON}
      <button type="button" name="run" aria-pressed="false">Run</button>
      <button type="button" name="strafe" aria-pressed="false">Strafe</button>
      <output name="readout" aria-live="off"></output>
      <button type="button" name="open">Open a style</button>
      <button type="button" name="save">Download BVH</button>
      <input type="file" accept=".safetensors" multiple hidden>
    </div>
  </fieldset>
  <div class="locolib-status" role="status"></div>`;

const trackOf = (rows) => Object.assign(Float32Array.from(rows.flat()), { shape: [rows.length] });

class Playground extends Stage {
  constructor(parent, host) {
    const named = Object.fromEntries(["run", "strafe", "readout", "open", "save"].map((name) => [name, `[name=${name}]`]));
    const parts = { first: "select", second: "input + select", slider: "[type=range]", chooser: "[type=file]", controls: "fieldset", ring: ".locolib-ring", status: ".locolib-status" };
    super(parent, host, MARKUP, { ...named, ...parts });
    this.element.classList.add("locolib-playground");
    Object.assign(this.element, { playground: this }); // for the console, and for tests
    Object.assign(this, { styles: [], owed: 0, timings: [] });
    // Without this, a file dropped while loading would replace the page.
    this.element.ondragover = this.element.ondrop = (event) => {
      event.preventDefault();
      event.stopPropagation();
      if (event.type === "drop" && this.size) this.openStyles([...event.dataTransfer.files]);
    };
  }

  async load(deflated, facts) {
    const files = Object.fromEntries(await Promise.all(Object.entries(deflated).map(async ([name, text]) => [name, await inflate(text)])));
    const { styles, shapes } = await readBank(files.bank, facts.styles);
    Object.assign(this, { facts, shapes, walker: await Walker.open(files, facts, shapes), take: new Take(facts) });
    styles.forEach((style) => this.addStyle(style));
    [this.first.value, this.second.value] = ["normal", "elderly"].map((name) => Math.max(0, styles.findIndex((style) => style.name === name)));
    this.recent = Array(TRAIL).fill(await this.walker.reset(styles[this.first.value]));
    this.take.add(this.recent[0]);

    this.scene = await unpack(facts.scene);
    const [panel] = this.scene.panels;
    panel.paths = [trackOf(this.recent.map(() => [0, 0, 0]))];
    this.panels = [new Panel(this.host.three, panel, this.scene, this.host.camera)];
    this.panels[0].camera.bounds = { x: 0, y: 0, z: 1, w: 1 };
    this.host.scene.add(...this.panels[0].meshes);
    this.listenToControls();
    this.labels.firstChild.textContent = matchMedia("(pointer: coarse)").matches ? "Drag to steer" : "Steer with W A S D, or drag";
    this.controls.disabled = false;
    this.arrange();
    if (document.activeElement === document.body) this.stage.focus({ preventScroll: true });
  }

  listenToControls() {
    this.input = new Input(this, () => this.playing || this.play(true), (right, down) => this.orbitBy(right, down));
    this.first.oninput = () => this.blend(this.slider.value === "1" ? 0 : this.slider.value);
    this.second.oninput = () => this.blend(this.slider.value === "0" ? 1 : this.slider.value);
    this.slider.oninput = () => this.blend(this.slider.value);
    for (const toggle of [this.run, this.strafe]) toggle.onclick = () => toggle.setAttribute("aria-pressed", !this.isOn(toggle));
    this.open.onclick = () => this.chooser.click();
    this.chooser.onchange = () => {
      this.openStyles([...this.chooser.files]);
      this.chooser.value = "";
    };
    this.save.onclick = () => this.download();
    // A control that was used with a pointer hands the keys back to the character.
    let pointing = false;
    const handBack = () => pointing && this.stage.focus({ preventScroll: true });
    this.controls.onpointerdown = () => (pointing = true);
    this.controls.onkeydown = () => void (pointing = false);
    this.controls.onchange = handBack;
    this.controls.onclick = (event) => void (event.target.closest("button") && handBack());
  }

  isOn(toggle) {
    return toggle.getAttribute("aria-pressed") === "true";
  }

  addStyle(style) {
    for (const menu of [this.first, this.second]) {
      const group = [...menu.children].find(({ label }) => label === style.group);
      (group ?? Object.assign(menu.appendChild(document.createElement("optgroup")), { label: style.group })).append(new Option(style.name, this.styles.length));
    }
    return this.styles.push(style) - 1;
  }

  blend(weight) {
    this.slider.value = weight;
    this.walker.blend(this.styles[this.first.value], this.styles[this.second.value], +weight);
  }

  async openStyles(files) {
    this.status.replaceChildren();
    for (const file of files) {
      try {
        const style = { ...(await readStyle(file, this.facts, this.shapes)), group: "Your files" };
        // A file that is opened again, perhaps learned anew, takes its old place in the menus.
        const old = this.styles.findIndex(({ name, group }) => name === style.name && group === style.group);
        if (old >= 0) this.styles[old] = style;
        this.first.value = old >= 0 ? old : this.addStyle(style);
        this.blend(0);
        this.say(`Opened ${style.name}, which walks at ${style.speeds[0].toFixed(2)} m/s.`);
      } catch (error) {
        if (!(error instanceof Refusal)) throw error;
        this.say(error.message, "locolib-trouble");
      }
    }
  }

  say(textContent, className = "") {
    this.status.append(Object.assign(document.createElement("div"), { textContent, className }));
  }

  download() {
    const href = URL.createObjectURL(new Blob([this.take.bvh()]));
    Object.assign(document.createElement("a"), { href, download: "walk.bvh" }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
    this.status.replaceChildren();
    this.say(`walk.bvh holds the last ${(this.take.frames.length / this.facts.fps).toFixed(1)} s.`);
  }

  arrange() {
    const { clientWidth: width, clientHeight: height } = this.stage;
    if (this.panels.length && width) this.size = { width, height, aspect: width / height };
    this.redraw();
  }

  async advance(seconds) {
    const asked = this.input.read();
    this.orbitBy(ORBIT_SPEED * seconds * asked.orbit, 0);
    if (!this.steered && lengthOf([...asked.move, ...asked.aim])) {
      Object.assign(this, { steered: true, take: new Take(this.facts) });
      this.take.add(this.recent.at(-1));
      this.labels.firstChild.textContent = "";
    }
    const view = this.panels[0].yawOf(this.orbit), [sin, cos] = [Math.sin(view), Math.cos(view)];
    const inWorld = ([right, up]) => [right * cos - up * sin, -right * sin - up * cos];
    const run = asked.run || this.isOn(this.run), strafe = asked.strafe || this.isOn(this.strafe);
    for (this.owed += seconds * this.facts.fps; this.owed >= 1; this.owed--) {
      this.circling = (this.circling ?? 0) + IDLE_TURN;
      const move = this.steered ? inWorld(asked.move) : [Math.sin(this.circling), Math.cos(this.circling)];
      const began = performance.now(), frame = await this.walker.step({ move, aim: inWorld(asked.aim), run, strafe });
      this.timings = [...this.timings.slice(-2 * this.facts.fps), performance.now() - began];
      this.recent = [...this.recent.slice(1), frame];
      this.take.add(frame);
    }
  }

  // The panel plays a clip of two frames, so that a fast screen shows the moments between them.
  draw() {
    const [panel] = this.panels, [actor] = panel.panel.actors, pair = this.recent.slice(-2), { fps, points } = this.facts;
    const carried = ({ positions, rotations }) => points.flatMap(([joint, ...offset]) => [0, 1, 2].map((axis) => (
      offset.reduce((sum, along, column) => sum + along * rotations[9 * joint + 3 * axis + column], positions[3 * joint + axis])
    )));
    const level = panel.panel.focus[1];
    actor.points = trackOf(pair.map(carried));
    actor.contacts = trackOf(pair.map(({ contacts }) => [...contacts]));
    panel.panel.focus = trackOf(pair.map(({ root }) => [root[0], level, root[1]]));
    panel.trace(panel.ribbons[0], trackOf(this.recent.map(({ root }) => [root[0], 0, root[1]])), (at) => at / TRAIL);
    this.paint(() => this.owed / fps);

    const [from, to] = pair.map(({ root }) => root), median = [...this.timings].sort((a, b) => a - b)[fps];
    const speed = `${(fps * Math.hypot(to[0] - from[0], to[1] - from[1])).toFixed(1)} m/s`;
    this.readout.textContent = this.timings.length > 2 * fps ? `${speed} · ${median.toFixed(1)} ms a step` : speed;
  }

  dispose() {
    super.dispose();
    this.walker?.sessions.forEach((session) => session.release());
  }
}
