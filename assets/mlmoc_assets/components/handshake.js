export function render({ model, view }) {
  // Bokeh marks a change that came from Python as not to be synced. Its server heeds that, and Panel's notebook does not.
  const { document: doc } = view.model;
  const patchOf = doc.create_json_patch.bind(doc);
  doc.create_json_patch = (events) => patchOf(events.filter((event) => event.sync));
  model.is_done = true;
}
