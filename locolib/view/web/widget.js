// The player inside a notebook. See player.py for the traits.

export default {
  async render({ model, el }) {
    const choosers = await Promise.all(model.get("choosers").map((reference) => findWidget(model, reference)));
    const host = await widgetHost(model, () => player.redraw()), player = new Player(el, host);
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
      host.dispose();
    };
  },
};
