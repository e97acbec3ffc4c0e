// The playground inside a notebook. See steerable.py for the traits.

export default {
  async render({ model, el }) {
    const host = await widgetHost(model, () => playground.redraw()), playground = new Playground(el, host);
    // Not awaited, so that the page shows that it is loading.
    const loading = playground.load(model.get("files"), model.get("facts")).catch((error) => {
      playground.labels.replaceChildren();
      playground.say(`The playground could not start in this browser: ${error.message}`, "locolib-trouble");
      console.error(error);
    });
    return () => loading.then(() => [playground, host].forEach((each) => each.dispose()));
  },
};
