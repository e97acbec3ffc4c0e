// One panel of a scene: its floor, its figures and the camera that follows them.

// The row of a [time, ...] array at a moment. Sparse keys are held, so that they look as sparse as they are.
function rowAt(track, fps, seconds) {
  const last = track.shape[0] - 1, width = track.length / (last + 1);
  const frame = clamp(seconds * fps + 1e-4, 0, last), amount = fps < 20 ? 0 : frame % 1;
  const before = Math.floor(frame) * width, after = Math.ceil(frame) * width;
  return track.slice(before, before + width).map((value, at) => value + (track[after + at] - value) * amount);
}

class Figure {
  constructor(three, actor, colours, uniforms, shape) {
    this.actor = actor;
    this.tint = { value: 0 };
    this.solid = makeMesh(three, shape, CAPSULE_SHADERS, { ...uniforms, tint: this.tint }, actor.capsules.length);
    this.shadow = makeMesh(three, QUAD, SHADOW_MATERIAL, uniforms, actor.capsules.length);
    this.marks = makeMesh(three, QUAD, MARK_MATERIAL, uniforms, 4);
    this.marks.visible = Boolean(actor.contacts);
    this.sides = [rgb(colours.left), rgb(colours.right)];
    actor.capsules.forEach(([, , , , colour], at) => this.solid.write("paint", at, [...rgb(colour), +(colour === colours.trunk)]));
  }

  pose(seconds, floor, light, height) {
    const { points, capsules, contacts, feet, highlight, fps } = this.actor;
    const row = rowAt(points, fps, seconds), frame = Math.min(Math.floor(seconds * fps + 1e-4), points.shape[0] - 1);
    const point = (index) => row.subarray(3 * index, 3 * index + 3);
    const onFloor = (x, z) => [x, floor.height(x, z), z];
    const cast = ([x, y, z]) => {
      const drop = Math.max(y - floor.height(x, z), 0) / light[1];
      return onFloor(x - drop * light[0], z - drop * light[2]);
    };
    capsules.forEach((capsule, at) => ["start", "end"].forEach((name, which) => {
      this.solid.write(name, at, [...point(capsule[which]), capsule[2 + which]]);
      this.shadow.write(name, at, [...cast(point(capsule[which])), capsule[2 + which]]);
    }));
    if (contacts) feet.flat().forEach((joint, at) => {
      const [x, , z] = point(joint);
      for (const name of ["start", "end"]) this.marks.write(name, at, [...onFloor(x, z), 0.065 * height]);
      this.marks.write("paint", at, [...this.sides[at >> 1], 0.5 * contacts[4 * frame + at]]);
    });
    this.tint.value = +highlight.some(([start, stop]) => start <= frame && frame < stop);
    this.crown = point(capsules.reduce((top, [, end]) => (row[3 * end + 1] > row[3 * top + 1] ? end : top), capsules[0][1]));
  }
}

class Panel {
  constructor(three, panel, scene, sceneCamera) {
    this.panel = panel;
    this.scene = scene;
    this.seconds = panel.focus.shape[0] / panel.fps;
    this.camera = new three.PerspectiveCamera(scene.fieldOfView);
    const names = "sky floorColour gridColour shadowColour highlight light eye focus reach margin tile".split(" ");
    this.uniforms = Object.fromEntries(names.map((name) => [name, { value: null }]));
    this.floor = new Floor(three, panel.ground, this.uniforms);
    const shape = capsuleShape(scene.panels.length > 8 ? 3 : 5);
    this.figures = panel.actors.map((actor) => new Figure(three, actor, scene.colours, this.uniforms, shape));
    const layer = (name) => this.figures.map((figure) => figure[name]);
    this.ribbons = panel.paths.filter((path) => path.length > 3).map((path) => {
      const mesh = makeMesh(three, QUAD, MARK_MATERIAL, this.uniforms, path.shape[0] - 1);
      this.trace(mesh, path);
      return mesh;
    });
    this.meshes = [this.floor.mesh, ...layer("shadow"), ...this.ribbons, ...layer("marks"), ...layer("solid")];
    this.meshes.forEach((mesh, order) => {
      mesh.renderOrder = order;
      // Each mesh shows in its own panel's camera. A mask of layers would stop at 32 panels.
      mesh.layers.test = (layers) => layers === this.camera.layers || layers === sceneCamera.layers;
    });
  }

  trace(mesh, path, opacity = () => 1) {
    const point = (at) => [...path.subarray(3 * at, 3 * at + 3), 0.011 * this.panel.size[1]];
    for (let at = 0; at < path.shape[0] - 1; at++) {
      mesh.write("start", at, point(at));
      mesh.write("end", at, point(at + 1));
      mesh.write("paint", at, [...rgb(this.scene.colours.path), opacity(at)]);
    }
  }

  // The camera's bearing from its focus, in radians.
  yawOf(orbit) {
    return this.panel.facing + (this.scene.azimuth + orbit.azimuth) * (Math.PI / 180);
  }

  pose(seconds, orbit, aspect, theme) {
    const { camera, scene } = this, { focus: track, fps, size: [width, height] } = this.panel;
    const yaw = this.yawOf(orbit), [sin, cos] = [Math.sin(yaw), Math.cos(yaw)];
    const pitch = clamp(scene.elevation + orbit.elevation, 1, 88) * (Math.PI / 180);
    const span = Math.max(scene.margins[1] * height, (scene.margins[0] * width) / aspect) / orbit.zoom;
    const distance = span / 2 / Math.tan(scene.fieldOfView * (Math.PI / 360));
    const focus = [...rowAt(track, fps, seconds)], back = [sin * Math.cos(pitch), Math.sin(pitch), cos * Math.cos(pitch)];
    const eye = focus.map((value, axis) => value + distance * back[axis]);
    Object.assign(camera, { aspect, near: distance / 10, far: distance * 10 });
    camera.position.set(...eye);
    camera.lookAt(...focus);
    camera.updateProjectionMatrix();
    camera.updateMatrixWorld(true);

    const [right, up, ahead] = scene.light, light = [right * cos + ahead * sin, up, ahead * cos - right * sin];
    const reach = span * Math.max(1.5, 0.85 * aspect), several = scene.panels.length > 1;
    const margin = several ? [0.3, 0.14] : [1e-3, 1e-3], tile = 2 ** Math.round(Math.log2(height / 3.5));
    const values = { ...theme, highlight: rgb(scene.colours.highlight), light, eye, focus, reach, margin, tile };
    for (const [name, value] of Object.entries(values)) this.uniforms[name].value = value;
    this.floor.centre(focus, reach);
    for (const figure of this.figures) figure.pose(seconds, this.floor, light, height);
  }

  // Where a point falls in the panel, as fractions of its width and height from the top left.
  locate(point) {
    const { x, y } = this.camera.position.clone().set(...point).project(this.camera);
    return [(1 + x) / 2, (1 - y) / 2];
  }

  dispose() {
    for (const mesh of this.meshes) {
      mesh.parent.remove(mesh);
      mesh.geometry.dispose();
      mesh.material.dispose();
    }
  }
}
