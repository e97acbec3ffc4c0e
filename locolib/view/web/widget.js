// The player inside a notebook, drawn by a pythreejs renderer. See player.py for the traits.

export default {
  async render({ model, el }) {
    const manager = model.widget_manager;
    const find = async (reference) => {
      const found = await manager.get_model(reference.replace("IPY_MODEL_", ""));
      await found.initPromise;
      return found;
    };
    const [renderer, template, ...choosers] = await Promise.all([model.get("renderer"), model.get("template"), ...model.get("choosers")].map(find));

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
        creating ??= manager.create_view(renderer).then((created) => {
          container.append(created.el);
          view = created;
          player.redraw();
        });
        return;
      }
      renderer.set({ _width: width, _height: height });
      view.renderScene();
    };
    const player = new Player(el, { three, scene: renderer.get("scene").obj, camera, draw });

    const load = () => {
      const chosen = choosers.reduce((index, chooser) => index * chooser.get("_options_labels").length + chooser.get("index"), 0);
      return player.load(model.get("scenes")[chosen]);
    };
    model.on("change:scenes", load);
    choosers.forEach((chooser) => chooser.on("change:index", load));
    await load();
    return () => {
      choosers.forEach((chooser) => chooser.off("change:index", load));
      player.dispose();
      view?.remove();
    };
  },
};
