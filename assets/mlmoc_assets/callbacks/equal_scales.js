// Widen one axis until a unit is as long on both. It waits a frame, as a zoom sets the two ranges in turn.
export default ({ plot }) => {
  requestAnimationFrame(() => {
    const ranges = [plot.x_range, plot.y_range];
    const pixels = [plot.inner_width, plot.inner_height];
    const ends = () => ranges.map(({ start, end }) => [start, end]);
    // A resize starts again from what was asked for, or the view would grow with each one.
    if (String(ends()) !== plot.widened) plot.asked = ends();
    const scale = Math.max(...plot.asked.map(([start, end], axis) => Math.abs(end - start) / pixels[axis]));
    if (!Number.isFinite(scale)) return;
    plot.asked.forEach(([start, end], axis) => {
      const half = (Math.sign(end - start) * scale * pixels[axis]) / 2;
      const wanted = { start: (start + end) / 2 - half, end: (start + end) / 2 + half };
      const { start: from, end: to } = ranges[axis];
      if (Math.abs(wanted.start - from) + Math.abs(wanted.end - to) > scale / 2) ranges[axis].setv(wanted);
    });
    plot.widened = String(ends());
  });
};
