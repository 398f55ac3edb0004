// Set a figure's ranges, and report them.
const REST_MS = 25;

export default ({ plot, frame, seen }, cause) => {
  const { x, y, moves } = frame.data;
  if (!moves.length) return;
  const last = (plot.viewport ??= {}); // what this remembers from call to call
  // The histogram's height is the server's to set.
  const ranges = y[0] === null ? [plot.x_range] : [plot.x_range, plot.y_range];
  const ends = () => ranges.map(({ start, end }) => [start, end]);
  const pixels = () => ["inner_width", "inner_height"].map((name) => (plot.property(name).is_unset ? 0 : plot[name]));

  // Tick labels set the margin, the margin the range, and the range the labels. It only grows, or that may never end.
  function keepMargin() {
    const left = Bokeh.index.find_one(plot)?.frame?.bbox.left;
    if (left > plot.min_border_left) plot.setv({ min_border_left: Math.ceil(left) }, { sync: false });
  }

  function apply() {
    const [equal] = frame.data.equal;
    if (equal) keepMargin();
    const scale = Math.max(...last.asked.map(([start, end], axis) => Math.abs(end - start) / pixels()[axis]));
    last.asked.forEach(([start, end], axis) => {
      // One axis is widened until a unit is as long on both. A change of under half a pixel is only rounding.
      const more = Math.sign(end - start) * scale * pixels()[axis] - (end - start);
      const half = equal && Number.isFinite(scale) && Math.abs(more) > scale / 2 ? more / 2 : 0;
      ranges[axis].setv({ start: start - half, end: end + half });
    });
    last.applied = String(ends());
    clearTimeout(last.timer);
    last.timer = setTimeout(report, REST_MS);
  }

  function report() {
    const [x, y = [0, 1]] = ends();
    const data = { x, y, px: pixels(), framed: [last.framed, last.framed], moves: [last.moves, last.moves] };
    const news = JSON.stringify(data);
    if (news !== last.reported && Math.min(...pixels()) > 0) {
      last.reported = news;
      seen.setv({ data }, { check_eq: false });
    }
  }

  if (cause.event_name === "reset" || moves[0] !== last.moves) {
    Object.assign(last, { moves: moves[0], asked: [x, y].slice(0, ranges.length), framed: true });
    apply();
  } else if (cause !== frame) {
    // A zoom sets the two ranges in turn, so wait for both. A resize starts again from what was asked for.
    setTimeout(() => {
      if (String(ends()) !== last.applied) Object.assign(last, { asked: ends(), framed: false });
      apply();
    });
  }
};
