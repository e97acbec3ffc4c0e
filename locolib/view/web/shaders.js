// GLSL for three kinds of mesh: solid capsules, the floor, and flat capsules that lie on the floor.

const CAPSULE_SHADERS = {
  vertexShader: `
    attribute vec4 start, end, paint;  // xyz and radius; rgb and how much a highlight tints it
    attribute float along;             // 0 on the start's cap, 1 on the end's
    uniform vec3 highlight;
    uniform float tint;
    varying vec3 colour, outward, world;
    void main() {
      vec3 axis = normalize(end.xyz - start.xyz + vec3(0., 1e-6, 0.));
      vec3 side = normalize(cross(axis, abs(axis.x) < .8 ? vec3(1., 0., 0.) : vec3(0., 0., 1.)));
      vec4 ball = mix(start, end, along);
      // Move each cap's rim to where the cone between the two balls touches it.
      float rim = asin(clamp((start.w - end.w) / (distance(start.xyz, end.xyz) + 1e-6), -.99, .99));
      float latitude = position.y + rim * (1. - abs(position.y) / 1.5707963);
      vec3 local = vec3(cos(latitude) * cos(position.x), sin(latitude), cos(latitude) * sin(position.x));
      outward = mat3(side, axis, cross(side, axis)) * local;
      world = ball.xyz + ball.w * outward;
      colour = mix(paint.rgb, highlight, tint * paint.a);
      gl_Position = projectionMatrix * modelViewMatrix * vec4(world, 1.);
    }`,
  fragmentShader: `
    uniform vec3 light, eye;
    varying vec3 colour, outward, world;
    void main() {
      vec3 n = normalize(outward), view = normalize(eye - world);
      float lit = .5 + .12 * n.y + .5 * smoothstep(-.25, 1., dot(n, light)) + .1 * dot(n, view);
      float gloss = .13 * pow(max(dot(n, normalize(light + view)), 0.), 28.);
      gl_FragColor = vec4(colour * lit + gloss, 1.);
    }`,
};

// The floor fades with distance and towards its panel's edges, so that neighbouring panels do not meet.
const FADE = `
  uniform vec3 focus;
  uniform float reach;
  uniform vec2 margin;
  varying vec3 world;
  varying vec4 screen;
  float fade() {
    vec2 inside = smoothstep(vec2(0.), margin, 1. - abs(screen.xy / screen.w));
    return inside.x * inside.y * (1. - smoothstep(.3 * reach, reach, distance(world.xz, focus.xz)));
  }`;

const FLOOR_SHADERS = {
  vertexShader: `
    varying vec3 world, up;
    varying vec4 screen;
    void main() {
      world = position;
      up = normal;
      gl_Position = screen = projectionMatrix * modelViewMatrix * vec4(position, 1.);
    }`,
  fragmentShader: `${FADE}
    uniform vec3 sky, floorColour, gridColour, shadowColour, light;
    uniform float tile;
    varying vec3 up;
    void main() {
      vec2 cell = world.xz / tile, pixels = abs(fract(cell + .5) - .5) / fwidth(cell);
      float line = 1. - smoothstep(.1, 1.1, min(pixels.x, pixels.y));
      vec3 n = normalize(up);
      float shade = clamp(2.2 * (1. - dot(n, light) / light.y), 0., 1.) + 1.1 * length(n.xz);
      vec3 colour = mix(mix(floorColour, gridColour, line), shadowColour, min(.6 * shade, .9));
      gl_FragColor = vec4(mix(sky, colour, fade()), 1.);
    }`,
};

const DECAL_VERTEX = `
  attribute vec4 start, end, paint;
  varying vec3 world;
  varying vec4 screen, from, to, colour;
  void main() {
    vec2 axis = normalize(end.xz - start.xz + 1e-5);
    world = mix(start.xyz, end.xyz, .5 + .5 * position.x);
    world.xz += 1.5 * max(start.w, end.w) * (position.x * axis + position.y * vec2(-axis.y, axis.x));
    from = start; to = end; colour = paint;
    gl_Position = screen = projectionMatrix * modelViewMatrix * vec4(world, 1.);
  }`;
const DECAL_DISTANCE = `${FADE}
  varying vec4 from, to, colour;
  float radii() {
    vec2 bone = to.xz - from.xz;
    vec4 nearest = mix(from, to, clamp(dot(world.xz - from.xz, bone) / (dot(bone, bone) + 1e-9), 0., 1.));
    return distance(world.xz, nearest.xz) / nearest.w;
  }`;

const MARK_SHADERS = {
  vertexShader: DECAL_VERTEX,
  fragmentShader: `${DECAL_DISTANCE}
    void main() { gl_FragColor = vec4(colour.rgb, colour.a * fade() * (1. - smoothstep(.8, 1.1, radii()))); }`,
};

// Drawn with the darker of the old and new colour, so that overlapping shadows merge.
const SHADOW_SHADERS = {
  vertexShader: DECAL_VERTEX,
  fragmentShader: `${DECAL_DISTANCE}
    uniform vec3 sky, floorColour, shadowColour;
    void main() {
      float dark = 1. - smoothstep(.55, 1.5, radii());
      if (dark < .03) discard;
      gl_FragColor = vec4(mix(sky, mix(floorColour, shadowColour, dark), fade()), 1.);
    }`,
};
