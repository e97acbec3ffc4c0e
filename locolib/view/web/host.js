// A stage's host inside a notebook: a pythreejs renderer. See `Canvas` in player.py for the traits.

async function findWidget(model, reference) {
  const found = await model.widget_manager.get_model(reference.replace("IPY_MODEL_", ""));
  await found.initPromise;
  return found;
}

async function widgetHost(model, redraw) {
  const [renderer, template] = await Promise.all(["renderer", "template"].map((name) => findWidget(model, model.get(name))));

  // pythreejs keeps three.js to itself, so the classes come from one object of each.
  const camera = renderer.get("camera").obj, { geometry, material } = template.obj;
  const Instanced = geometry.attributes.position.constructor, parent = (type) => Object.getPrototypeOf(type.prototype).constructor;
  const three = {
    Mesh: template.obj.constructor,
    ShaderMaterial: material.constructor,
    InstancedBufferGeometry: geometry.constructor,
    InstancedBufferAttribute: Instanced,
    BufferAttribute: parent(Instanced),
    PerspectiveCamera: parent(camera.constructor),
    Color: renderer.get("scene").obj.background.constructor,
  };

  // A canvas is claimed only when the figure first comes into view.
  let view, creating;
  const draw = (container, width, height) => {
    if (!view) {
      creating ??= model.widget_manager.create_view(renderer).then((created) => {
        container.append(created.el);
        view = created;
        redraw();
      });
      return;
    }
    renderer.set({ _width: width, _height: height });
    view.renderScene();
  };
  return { three, scene: renderer.get("scene").obj, camera, draw, dispose: () => view?.remove() };
}
