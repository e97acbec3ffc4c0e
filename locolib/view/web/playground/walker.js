// Feeds the two exported graphs: pilot.py turns sticks into a command, and graph.py takes the step.

const SLOTS = 4; // two styles to blend, and two that may still be fading out

// onnxruntime-web cannot fetch its own parts from file://, so it is handed them.
async function loadRuntime({ script, engine }) {
  const address = URL.createObjectURL(new Blob([script], { type: "text/javascript" }));
  const ort = await import(address);
  URL.revokeObjectURL(address);
  Object.assign(ort.env.wasm, { numThreads: 1, wasmBinary: engine, wasmPaths: { wasm: "unused.wasm" } });
  return ort;
}

class Walker {
  static async open(files, facts, shapes) {
    const ort = await loadRuntime(files), options = { freeDimensionOverrides: { batch: 1, style: SLOTS }, logSeverityLevel: 3 };
    const sessions = [];
    for (const graph of [files.pilot, files.controller]) sessions.push(await ort.InferenceSession.create(graph, options));
    return Object.assign(new Walker(), { ort, sessions, facts, shapes, slots: [] });
  }

  // Stand at the origin in one style.
  async reset(style) {
    const shapes = { state: [1, this.facts.state], fade: [1, 2, SLOTS], mix: [1, SLOTS], command: [1, 3], speeds: [SLOTS, 4], move: [1, 2], aim: [1, 2], run: [1], strafe: [1] };
    for (const [name, shape] of Object.entries(this.shapes)) shapes[name] = [SLOTS, ...shape];
    const zeros = (shape) => new this.ort.Tensor(new Float32Array(shape.reduce((a, b) => a * b)), shape);
    this.inputs = Object.fromEntries(Object.entries(shapes).map(([name, shape]) => [name, zeros(shape)]));
    for (let slot = 0; slot < SLOTS; slot++) this.place(style, slot);
    this.blend(style, style, 0);
    for (const lag of [0, 1]) this.inputs.fade.data.set(this.inputs.mix.data, lag * SLOTS);
    for (let count = 1; count < this.facts.warmUp; count++) await this.step({});
    return this.step({});
  }

  place(style, slot) {
    this.slots[slot] = style;
    this.inputs.speeds.data.set(style.speeds, 4 * slot);
    for (const [name, halves] of Object.entries(style.tensors)) this.inputs[name].data.set(Float32Array.from(halves, fromHalf), slot * halves.length);
  }

  // A new style takes the slot that has faded most, so that the change is smooth.
  blend(first, second, weight) {
    const { mix, fade } = this.inputs, presence = (slot) => fade.data[slot] + fade.data[SLOTS + slot];
    mix.data.fill(0);
    for (const [style, share] of [[first, 1 - weight], [second, weight]]) {
      const spare = [...this.slots.keys()].filter((slot) => ![first, second].some((kept) => this.slots.indexOf(kept) === slot));
      if (!this.slots.includes(style)) this.place(style, spare.sort((a, b) => presence(a) - presence(b))[0]);
      mix.data[this.slots.indexOf(style)] += share;
    }
  }

  // One frame. The sticks are along the world's x and z.
  async step({ move = [0, 0], aim = [0, 0], run = false, strafe = false }) {
    const { inputs } = this, frame = {};
    for (const [name, values] of Object.entries({ move, aim, run: [+run], strafe: [+strafe] })) inputs[name].data.set(values);
    for (const session of this.sessions) {
      const outputs = await session.run(Object.fromEntries(session.inputNames.map((name) => [name, inputs[name]])));
      for (const [name, { data }] of Object.entries(outputs)) {
        if (name.startsWith("next_")) inputs[name.slice(5)].data.set(data);
        else frame[name] = data;
      }
    }
    return frame;
  }
}
