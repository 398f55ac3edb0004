// Hands the page's own script a line to the server.
export async function render({ model }) {
  const { connect } = await import(new URL("assets/page.js", document.baseURI).href);
  const points = Bokeh.documents[0].get_model_by_name("points");
  const receive = connect((message) => model.send_msg(message), points);
  model.on("msg:custom", receive);
}
