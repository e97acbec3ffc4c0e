// The geometry that panels are made of. `three` holds the three.js classes.

const DOUBLE_SIDE = 2, CUSTOM_BLENDING = 5, MIN_EQUATION = 103; // three.js constants
const ON_FLOOR = { depthTest: false, depthWrite: false, side: DOUBLE_SIDE, blending: CUSTOM_BLENDING };
const SHADOW_MATERIAL = { ...SHADOW_SHADERS, ...ON_FLOOR, blendEquation: MIN_EQUATION };
const MARK_MATERIAL = { ...MARK_SHADERS, ...ON_FLOOR, blendSrcAlpha: 200, blendDstAlpha: 201 }; // keep alpha
const FLOOR_MATERIAL = { ...FLOOR_SHADERS, side: DOUBLE_SIDE, extensions: { derivatives: true } };
const QUAD = { position: [-1, -1, 0, 1, -1, 0, -1, 1, 0, 1, 1, 0], index: gridTriangles(2, 2) };

const rgb = (hex) => [1, 3, 5].map((at) => parseInt(hex.slice(at, at + 2), 16) / 255);
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

function gridTriangles(rows, columns) {
  const index = [];
  for (let row = 0; row < rows - 1; row++) {
    for (let at = row * columns; at < (row + 1) * columns - 1; at++) {
      index.push(at, at + columns, at + 1, at + 1, at + columns, at + columns + 1);
    }
  }
  return index;
}

// A sphere's longitudes and latitudes, with its equator doubled. The shader pulls its halves apart.
function capsuleShape(rings) {
  const position = [], along = [], around = 4 * rings;
  for (const half of [0, 1]) {
    for (let ring = 0; ring <= rings; ring++) {
      const latitude = ((half - 1 + ring / rings) * Math.PI) / 2;
      for (let step = 0; step <= around; step++) {
        position.push((2 * Math.PI * step) / around, latitude, 0);
        along.push(half);
      }
    }
  }
  return { position, along, index: gridTriangles(2 * rings + 2, around + 1) };
}

function makeMesh(three, shape, material, uniforms, copies) {
  const geometry = new three.InstancedBufferGeometry();
  geometry.setIndex(shape.index);
  geometry.maxInstancedCount = copies;
  for (const [name, size] of [["position", 3], ["normal", 3], ["along", 1]]) {
    if (shape[name]) geometry.addAttribute(name, new three.BufferAttribute(new Float32Array(shape[name]), size));
  }
  for (const name of ["start", "end", "paint"]) {
    geometry.addAttribute(name, new three.InstancedBufferAttribute(new Float32Array(4 * copies), 4));
  }
  const mesh = new three.Mesh(geometry, new three.ShaderMaterial({ ...material, uniforms }));
  mesh.frustumCulled = false;
  mesh.write = (name, copy, values) => {
    geometry.attributes[name].array.set(values, 4 * copy);
    geometry.attributes[name].needsUpdate = true;
  };
  return mesh;
}

// A patch of ground that moves with the camera, so that a large map costs no more than a small one.
class Floor {
  constructor(three, ground, uniforms) {
    this.ground = ground;
    this.side = ground ? 72 : 2;
    const zeros = new Float32Array(3 * this.side ** 2);
    const shape = { position: zeros, normal: zeros, index: gridTriangles(this.side, this.side) };
    this.mesh = makeMesh(three, shape, FLOOR_MATERIAL, uniforms, 1);
  }

  height(x, z) {
    if (!this.ground) return 0;
    const { heights, origin, cell } = this.ground, [rows, columns] = heights.shape;
    const u = clamp((x - origin[0]) / cell, 0, columns - 1), v = clamp((z - origin[1]) / cell, 0, rows - 1);
    const along = (row) => {
      const left = heights[row * columns + Math.floor(u)];
      return left + (heights[row * columns + Math.ceil(u)] - left) * (u % 1);
    };
    return along(Math.floor(v)) * (1 - (v % 1)) + along(Math.ceil(v)) * (v % 1);
  }

  centre([x, , z], reach) {
    const { cell, origin } = this.ground ?? { cell: 1, origin: [0, 0] };
    const step = cell * Math.ceil((2 * reach + 2 * cell) / (this.side - 1) / cell), snap = this.ground ? step : 1;
    const corner = [x, z].map((at, i) => origin[i] + snap * Math.round((at - origin[i] - (step * (this.side - 1)) / 2) / snap));
    if (this.placed === (this.placed = `${corner} ${step}`)) return;
    const { position, normal } = this.mesh.geometry.attributes;
    for (let node = 0; node < this.side ** 2; node++) {
      const x = corner[0] + step * (node % this.side), z = corner[1] + step * Math.floor(node / this.side);
      position.setXYZ(node, x, this.height(x, z), z);
      const slope = (dx, dz) => this.height(x - dx, z - dz) - this.height(x + dx, z + dz);
      normal.setXYZ(node, slope(step, 0), 2 * step, slope(0, step));
    }
    position.needsUpdate = normal.needsUpdate = true;
  }
}
